pkg_check_modules(cordon_seccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp>=2.5)
pkg_check_modules(cordon_idn2 REQUIRED IMPORTED_TARGET GLOBAL libidn2)
set(libraries PkgConfig::cordon_seccomp PkgConfig::cordon_idn2 resolv Threads::Threads ${CMAKE_DL_LIBS})
# The library needs only its headers: net/openssl.cpp loads it when it is needed. The inspector links it.
pkg_check_modules(cordon_openssl REQUIRED IMPORTED_TARGET libssl>=3 libcrypto)
find_path(BEAST_INCLUDE_DIR boost/beast/http/basic_parser.hpp REQUIRED)
# Its archive where there is one, so that the inspector needs no other library than OpenSSL.
find_library(ZLIB_ARCHIVE NAMES libz.a z REQUIRED)

file(GLOB inspector_sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" inspector/*.cpp)
cordon_component(sandbox OBJECT EXCLUDE linux/embedded_programs.cpp ${inspector_sources})
# Its time goes to the kernel, and -O2 would add a tenth to the whole build.
target_compile_options(cordon_sandbox_objects PRIVATE $<$<CONFIG:Release>:-O1>)
# The helpers link only the first group, so that asio and the gateway's side stay out of them.
cordon_join_folders(inside policy plan wire kernel control init broker net/sockets.cpp net/tls.cpp net/openssl.cpp)
cordon_join_folders(outside api linux outside namespaces landlock net)
include(../cmake/clients.cmake)
cordon_use_client_table(cordon_sandbox_objects)
target_include_directories(cordon_sandbox_objects PUBLIC include PRIVATE ${cordon_openssl_INCLUDE_DIRS})
target_link_libraries(cordon_sandbox_objects PUBLIC cordon_base_objects PRIVATE cordon_asio ${libraries})

set(objects $<TARGET_OBJECTS:cordon_sandbox_objects> $<TARGET_OBJECTS:cordon_base_objects>)
set(headers $<TARGET_PROPERTY:cordon_sandbox_objects,INTERFACE_INCLUDE_DIRECTORIES>)

# The code that only the inspector and its tests have.
add_library(cordon_inspector STATIC ${inspector_sources})
set_target_properties(cordon_inspector PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(cordon_inspector PRIVATE ${headers})
target_include_directories(cordon_inspector SYSTEM PRIVATE "${BEAST_INCLUDE_DIR}")
target_link_libraries(cordon_inspector PUBLIC PkgConfig::cordon_openssl "${ZLIB_ARCHIVE}")

# Init and the inspector are programs of their own. Each holds only the code that it calls, and must not come to need
# the library's other dependencies.
add_library(cordon_helper_archive STATIC ${objects})
function(cordon_helper name main)
  add_executable(cordon-${name} ${main})
  set_target_properties(cordon-${name} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/$<0:>" OUTPUT_NAME ${name} SUFFIX "")
  target_include_directories(cordon-${name} PRIVATE ${headers})
  target_link_libraries(cordon-${name} PRIVATE ${ARGN} cordon_helper_archive Threads::Threads)
  # Elsewhere the linker may keep code that is never called.
  if(NOT CMAKE_BUILD_TYPE STREQUAL Release OR NOT cordon_has_static_runtime)
    target_link_libraries(cordon-${name} PRIVATE ${libraries})
  endif()
  cordon_link_runtime(cordon-${name})
  # Each sandbox has a copy of it in memory.
  target_link_options(cordon-${name} PRIVATE $<$<CONFIG:Release,MinSizeRel>:LINKER:--strip-all>)
endfunction()
cordon_helper(init linux/init/main.cpp)
cordon_helper(inspect linux/inspector/main.cpp cordon_inspector cordon_helper_archive)
target_include_directories(cordon-inspect PRIVATE ${cordon_idn2_INCLUDE_DIRS})

# The library that is installed: one archive with those executables embedded in it, and only the public headers.
add_library(cordon_sandbox STATIC ${objects} linux/embedded_programs.cpp)
add_dependencies(cordon_sandbox cordon-init cordon-inspect)
set_source_files_properties(linux/embedded_programs.cpp PROPERTIES
  COMPILE_DEFINITIONS "CORDON_PROGRAM_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\""
  OBJECT_DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/init;${CMAKE_CURRENT_BINARY_DIR}/inspect"
  # Link-time optimization loses the symbols of top-level assembly.
  COMPILE_OPTIONS -fno-lto)
target_include_directories(cordon_sandbox PRIVATE ${headers})
add_library(cordon::sandbox ALIAS cordon_sandbox)
set_target_properties(cordon_sandbox PROPERTIES EXPORT_NAME sandbox)
target_include_directories(cordon_sandbox PUBLIC
  "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include;${PROJECT_SOURCE_DIR}/base/include>")
target_compile_features(cordon_sandbox PUBLIC cxx_std_20)
target_link_libraries(cordon_sandbox PRIVATE ${libraries})

# The same with the headers under "sandbox/..." and "base/...", for the rest of Cordon.
add_library(cordon_sandbox_internals INTERFACE)
add_library(cordon::sandbox_internals ALIAS cordon_sandbox_internals)
target_include_directories(cordon_sandbox_internals INTERFACE "${PROJECT_BINARY_DIR}/include/sandbox")
target_link_libraries(cordon_sandbox_internals INTERFACE cordon::sandbox cordon::base)
