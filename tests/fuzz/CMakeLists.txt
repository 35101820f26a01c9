# The libFuzzer binary, as a project of its own for Clang: scripts/fuzz builds it. It takes the parsers'
# sources alone, since instrumenting the whole program would take several times as long.
cmake_minimum_required(VERSION 3.21)
project(cordon_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
find_package(PkgConfig REQUIRED)
pkg_check_modules(idn2 REQUIRED IMPORTED_TARGET libidn2)

include(../../cmake/clients.cmake)
get_filename_component(root ../.. ABSOLUTE)
set(patterns
  mcp/*.cpp base/*.cpp
  sandbox/inspector/*.cpp sandbox/policy/*.cpp sandbox/wire/*.cpp
  sandbox/linux/broker/call.cpp sandbox/linux/broker/resolver.cpp sandbox/linux/control/*.cpp
  sandbox/linux/kernel/processes.cpp
  profiles/clients.cpp profiles/folders.cpp profiles/grants.cpp profiles/invocation.cpp profiles/json_*.cpp
  profiles/keys.cpp profiles/profile.cpp profiles/settings.cpp profiles/text_file.cpp profiles/toml_tree.cpp
  profiles/entry_object.cpp profiles/extract.cpp profiles/request_settings.cpp profiles/secret_rules.cpp
  profiles/srt_credentials.cpp profiles/project_policy.cpp profiles/server_name.cpp
  profiles/shell_string.cpp profiles/url_hosts.cpp profiles/variable_syntax.cpp profiles/variables.cpp
  profiles/launchers/formats.cpp profiles/launchers/launcher.cpp profiles/launchers/local_code.cpp
  profiles/launchers/options.cpp profiles/launchers/package.cpp profiles/launchers/released_syntax.cpp
  gateway/cli/run_options.cpp gateway/wrap/*.cpp
  tests/fuzz/*.cpp)
list(TRANSFORM patterns PREPEND "${root}/")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "/(certificates|forecast|job|link|loop|summary|fuzz/replay)\\.cpp$")

set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_executable(cordon-fuzz ${sources})
cordon_use_client_table(cordon-fuzz)
target_include_directories(cordon-fuzz PRIVATE "${root}" "${root}/base/include" "${root}/sandbox/include")
target_compile_options(cordon-fuzz PRIVATE -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS ${sanitizers})
# Functions that no target reaches are dropped, so what they call need not be built.
target_link_options(cordon-fuzz PRIVATE ${sanitizers} LINKER:--gc-sections,-z,start-stop-gc)
target_link_libraries(cordon-fuzz PRIVATE PkgConfig::idn2 pcre2-8 yaml z)
