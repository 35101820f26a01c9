# Cross-compiles for arm64 with Debian's compiler. scripts/test-arm64 unpacks the libraries into the build folder.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

get_filename_component(libraries "${CMAKE_CURRENT_LIST_DIR}/../build/arm64/libraries" ABSOLUTE)
set(CMAKE_FIND_ROOT_PATH "${libraries}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} "${libraries}")
set(ENV{PKG_CONFIG_LIBDIR} "${libraries}/usr/lib/aarch64-linux-gnu/pkgconfig")
set(CMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES "${libraries}/usr/include" "${libraries}/usr/include/aarch64-linux-gnu")
set(CMAKE_EXE_LINKER_FLAGS_INIT
  "-L${libraries}/usr/lib/aarch64-linux-gnu -Wl,-rpath-link,${libraries}/usr/lib/aarch64-linux-gnu")
