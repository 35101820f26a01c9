pkg_check_modules(cordon_seccomp REQUIRED IMPORTED_TARGET GLOBAL libseccomp>=2.5)
pkg_check_modules(cordon_idn2 REQUIRED IMPORTED_TARGET GLOBAL libidn2)
set(libraries PkgConfig::cordon_seccomp PkgConfig::cordon_idn2 resolv Threads::Threads)

cordon_component(sandbox OBJECT)
include(../cmake/clients.cmake)
cordon_use_client_table(cordon_sandbox_objects)
target_include_directories(cordon_sandbox_objects PUBLIC include)
target_link_libraries(cordon_sandbox_objects PUBLIC cordon_base_objects PRIVATE cordon_asio ${libraries})

# The library that is installed: one archive, and only the public headers.
add_library(cordon_sandbox STATIC $<TARGET_OBJECTS:cordon_sandbox_objects> $<TARGET_OBJECTS:cordon_base_objects>)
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
