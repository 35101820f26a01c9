find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
# Its headers alone. As a shared library it would slow every start, and tie a package to one release of one
# distribution.
find_path(SPDLOG_INCLUDE_DIR spdlog/logger.h REQUIRED)
# Its archive where there is one, for the same reasons.
find_library(YAML_LIBRARY NAMES libyaml.a yaml REQUIRED)

cordon_component(gateway COLD)
cordon_join_folders(launch cli io launch pins relay report rights)
cordon_join_folders(commands commands status wrap)
target_include_directories(cordon_gateway SYSTEM PRIVATE "${SPDLOG_INCLUDE_DIR}")
target_compile_definitions(cordon_gateway PRIVATE CORDON_VERSION="${PROJECT_VERSION}" FMT_HEADER_ONLY)
target_link_libraries(cordon_gateway
  PUBLIC cordon::sandbox_internals cordon::mcp cordon::profiles
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json "${YAML_LIBRARY}")

add_executable(cordon main.cpp)
target_link_libraries(cordon PRIVATE cordon::gateway)
cordon_link_runtime(cordon)

# The tarball's program, which loads only the C library. It names Cordon's archives as files, because their
# targets would bring the shared libraries along.
add_executable(cordon-static EXCLUDE_FROM_ALL main.cpp)
foreach(component gateway profiles mcp json sandbox)
  add_dependencies(cordon-static cordon_${component})
  target_link_libraries(cordon-static PRIVATE $<TARGET_FILE:cordon_${component}>)
endforeach()
target_include_directories(cordon-static PRIVATE $<TARGET_PROPERTY:cordon_gateway,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(cordon-static PRIVATE
  -l:libyaml.a -l:libpcre2-8.a -l:libseccomp.a -l:libidn2.a -l:libunistring.a resolv Threads::Threads)
target_link_options(cordon-static PRIVATE ${cordon_static_runtime})
set_target_properties(cordon-static PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
