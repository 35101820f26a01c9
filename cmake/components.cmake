set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -D_FORTIFY_SOURCE=2")

add_compile_options(-Wall -Wextra -fstack-protector-strong -D_GLIBCXX_ASSERTIONS $<$<BOOL:${CORDON_WERROR}>:-Werror>)
# GCC 12 warns of overlapping copies in std::string that cannot happen (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# GCC reports a coroutine of asio if it happens to inline the frame's operator new and not its operator delete.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-mismatched-new-delete>)
# So that the linker can leave out of init what it never calls.
add_compile_options(-ffunction-sections -fdata-sections)
# No function is replaced at load time, so position-independent code may still inline them.
add_compile_options(-fno-semantic-interposition)
add_link_options(LINKER:-z,relro,-z,now LINKER:--as-needed)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Gives a target the standard headers precompiled, since each of its groups would read them again.
# The targets that are optimized for the same goal share them.
function(cordon_precompile target goal)
  if(NOT TARGET cordon_headers_for_${goal})
    file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cpp" CONTENT "")
    add_library(cordon_headers_for_${goal} OBJECT "${PROJECT_BINARY_DIR}/empty.cpp")
    set_target_properties(cordon_headers_for_${goal} PROPERTIES UNITY_BUILD OFF)
    target_precompile_headers(cordon_headers_for_${goal} PRIVATE <algorithm> <array> <chrono> <deque> <functional>
      <map> <memory> <mutex> <optional> <set> <span> <string> <thread> <unordered_map> <unordered_set> <variant> <vector>)
  endif()
  target_precompile_headers(${target} REUSE_FROM cordon_headers_for_${goal})
  if(goal STREQUAL size)
    set_property(TARGET ${target} cordon_headers_for_size APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-Os>)
  endif()
endfunction()

# Makes the current folder a library, cordon_<name>, whose headers are included as "<name>/...". Its include path
# holds a symlink to that one folder, so a header of a component that is not linked is not found.
#   OBJECT     makes it the object library cordon_<name>_objects, for code that goes into several archives
#   COLD       optimizes it for size: most of it runs once or never, and a launch maps all of it
#   EXCLUDE    sources that belong to another target; main.cpp always does
function(cordon_component name)
  cmake_parse_arguments(given "OBJECT;COLD" "" EXCLUDE ${ARGN})
  set(root "${PROJECT_BINARY_DIR}/include/${name}")
  file(MAKE_DIRECTORY "${root}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}" "${root}/${name}" SYMBOLIC)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
  list(FILTER sources EXCLUDE REGEX "(^|/)main\\.cpp$")
  list(REMOVE_ITEM sources "" ${given_EXCLUDE})
  if(given_OBJECT)
    add_library(cordon_${name}_objects OBJECT ${sources})
    target_include_directories(cordon_${name}_objects PUBLIC "${root}")
    cordon_precompile(cordon_${name}_objects speed)
  else()
    add_library(cordon_${name} STATIC ${sources})
    add_library(cordon::${name} ALIAS cordon_${name})
    target_include_directories(cordon_${name} PUBLIC "${root}")
    if(given_COLD)
      cordon_precompile(cordon_${name} size)
    else()
      cordon_precompile(cordon_${name} speed)
    endif()
  endif()
endfunction()

# See unity.cmake. FOLDER/FILE takes one file out of its folder's group. Names that are local to a file must differ.
function(cordon_join_folders group)
  foreach(folder IN LISTS ARGN)
    set_property(DIRECTORY PROPERTY cordon_group_of_${folder} ${group})
  endforeach()
endfunction()

# Links a program with its own copy of the C++ library, since loading it would add a millisecond to every start.
# The sanitizers need it shared.
option(CORDON_SHARED_LIBSTDCXX "Load the C++ library as a shared library" OFF)
set(cordon_static_runtime -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL,--gc-sections)
if(NOT CORDON_SHARED_LIBSTDCXX AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set(cordon_has_static_runtime ON)
endif()
function(cordon_link_runtime program)
  if(cordon_has_static_runtime)
    target_link_options(${program} PRIVATE ${cordon_static_runtime})
  endif()
endfunction()
