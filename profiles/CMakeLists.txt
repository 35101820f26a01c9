find_package(nlohmann_json 3.11 REQUIRED)
# Used header-only, like spdlog in the gateway and for the same reasons.
find_path(TOMLPLUSPLUS_INCLUDE_DIR toml++/toml.h REQUIRED)
# Its archive where there is one, again for the same reasons.
find_library(PCRE2_ARCHIVE NAMES libpcre2-8.a pcre2-8 REQUIRED)

# The shipped profiles become rows of a table in the binary.
file(GLOB_RECURSE shipped CONFIGURE_DEPENDS shipped/*.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${shipped})
set(rows "")
foreach(path IN LISTS shipped)
  get_filename_component(name "${path}" NAME_WLE)
  file(READ "${path}" text)
  cordon_insert_client_paths(text)
  string(APPEND rows "{\"${name}\", R\"profile(${text})profile\"},\n")
endforeach()
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/shipped.new" "${rows}")
configure_file("${CMAKE_CURRENT_BINARY_DIR}/shipped.new" shipped.inc COPYONLY)

cordon_component(profiles COLD)
cordon_join_folders(profiles launchers)
cordon_use_client_table(cordon_profiles)
target_include_directories(cordon_profiles PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(cordon_profiles SYSTEM PRIVATE "${TOMLPLUSPLUS_INCLUDE_DIR}")
target_link_libraries(cordon_profiles PUBLIC cordon::sandbox_internals cordon::json PRIVATE nlohmann_json::nlohmann_json
  "${PCRE2_ARCHIVE}")
