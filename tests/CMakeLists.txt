find_package(GTest REQUIRED)

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
add_executable(cordon-unit-tests ${unit_sources})
target_link_libraries(cordon-unit-tests PRIVATE cordon_inspector cordon::gateway GTest::gtest_main)
add_test(NAME unit COMMAND cordon-unit-tests)

find_package(nlohmann_json 3.11 REQUIRED)
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*_target*.cpp)
add_executable(cordon-fuzz-replay fuzz/replay.cpp ${fuzz_targets})
target_link_libraries(cordon-fuzz-replay PRIVATE cordon_inspector cordon::gateway nlohmann_json::nlohmann_json)
add_test(NAME fuzz-corpus COMMAND cordon-fuzz-replay "${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus")
# Only scripts/fuzz links it. Here it gets its compile command, which clang-tidy needs.
add_library(cordon_fuzz_entry OBJECT EXCLUDE_FROM_ALL fuzz/libfuzzer.cpp)
target_link_libraries(cordon_fuzz_entry PRIVATE cordon::gateway)

add_executable(cordon-library-tests library/library_test.cpp library/file_rules_test.cpp library/inspection_test.cpp)
target_link_libraries(cordon-library-tests PRIVATE cordon::sandbox GTest::gtest_main)

# Only the code under test needs to be built as it ships, and the rest compiles faster so.
set_property(TARGET cordon-unit-tests cordon-fuzz-replay cordon-library-tests
  APPEND PROPERTY COMPILE_OPTIONS -O0 -U_FORTIFY_SOURCE)

file(GLOB probe_sources CONFIGURE_DEPENDS probe/*.cpp)
add_executable(cordon-probe ${probe_sources})
target_link_libraries(cordon-probe PRIVATE Threads::Threads)
# It stands for a user's program, and the sanitizers' own system calls would get in its way.
target_compile_options(cordon-probe PRIVATE -fno-sanitize=all)
# Static, because tests start it thousands of times.
target_link_options(cordon-probe PRIVATE -fno-sanitize=all -static)

add_executable(cordon-bench EXCLUDE_FROM_ALL bench/driver.cpp)
add_executable(cordon-floor EXCLUDE_FROM_ALL
  bench/floor/file_calls.cpp bench/floor/main.cpp bench/floor/relay.cpp bench/floor/start.cpp)
add_executable(cordon-floor-relay EXCLUDE_FROM_ALL bench/floor/json_relay.cpp bench/floor/relay.cpp)
target_link_libraries(cordon-floor-relay PRIVATE simdjson Threads::Threads)
foreach(program cordon-bench cordon-floor)
  target_link_libraries(${program} PRIVATE Threads::Threads)
  cordon_link_runtime(${program})
endforeach()

# Only for its compile command, which clang-tidy needs. The install test builds it as a user would.
add_executable(cordon-example EXCLUDE_FROM_ALL ../examples/library/confine.cpp)
target_link_libraries(cordon-example PRIVATE cordon::sandbox)

add_test(NAME install COMMAND node "${CMAKE_CURRENT_SOURCE_DIR}/package/install.test.mjs")
set_tests_properties(install PROPERTIES TIMEOUT 600 ENVIRONMENT
  "CORDON_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")

execute_process(COMMAND id -u OUTPUT_VARIABLE user OUTPUT_STRIP_TRAILING_WHITESPACE)
if(user EQUAL 0)
  set(as_user --unprivileged)
endif()
file(GLOB suites CONFIGURE_DEPENDS integration/*.test.mjs)
# These are about messages and settings, which do not depend on the user.
set(same_for_root approvals clients docs input-limits interruptions launchers live-rights load local-code modes names network-load
  network-mcp-remote network-proxies network-requests network-secrets network-sign-in network-tool-rights profiles project-configs relay
  remedies reports restart revocations roots servers srt-settings status stores teams tools wrap-all)
# These are about machines that lack features, and about the text of docs and configs.
set(same_for_landlock clients docs input-limits machines names wrap wrap-all)
# These reach the landlock back end's own code most.
set(landlock_core boundary devices files neighbours network-listeners private-home sockets)
# A launch is slow under the sanitizers, and these launch most. The fuzz corpus covers their parsers.
set(too_slow_sanitized fidelity file-questions interruptions launchers limits live-rights local-code machines names planting profiles
  project-configs release remedies restart servers status stores subcommands teams wrap wrap-all)

# The presets choose tests by the labels `rest` and `unsanitized`.
function(cordon_suite test suite labels)
  add_test(NAME ${test} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/integration/run" ${ARGN} "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" ${suite})
  if(suite IN_LIST too_slow_sanitized)
    list(APPEND labels unsanitized)
  endif()
  set_tests_properties(${test} PROPERTIES TIMEOUT 900 LABELS "${labels}")
endfunction()
foreach(suite IN LISTS suites)
  get_filename_component(name "${suite}" NAME_WE)
  cordon_suite(${name} ${name} "" ${as_user})
  if(as_user AND NOT name IN_LIST same_for_root)
    cordon_suite(${name}.root ${name} "rest;unsanitized")
  endif()
  if(name IN_LIST landlock_core)
    cordon_suite(${name}.landlock ${name} rest --landlock ${as_user})
  elseif(NOT name IN_LIST same_for_landlock)
    cordon_suite(${name}.landlock ${name} "rest;unsanitized" --landlock ${as_user})
  endif()
  if(as_user AND name IN_LIST landlock_core)
    cordon_suite(${name}.landlock.root ${name} "rest;unsanitized" --landlock)
  endif()
endforeach()
set_property(TEST install private-home.landlock APPEND PROPERTY LABELS unsanitized)

# The long runs of the races start first, so that no core is idle at the end.
cordon_suite(races.long races "rest;unsanitized" ${as_user})
set_tests_properties(races.long races.landlock PROPERTIES COST 1000 TIMEOUT 1500)
set_tests_properties(races PROPERTIES ENVIRONMENT CORDON_TEST_SLOWDOWN=10)
if(as_user)
  set_tests_properties(races.root PROPERTIES ENVIRONMENT CORDON_TEST_SLOWDOWN=10)
endif()
