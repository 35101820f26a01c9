# A target apart from the rest of base, because the installed library must not need nlohmann.
find_package(nlohmann_json 3.11 REQUIRED)

add_library(cordon_json STATIC writer.cpp)
add_library(cordon::json ALIAS cordon_json)
target_include_directories(cordon_json PUBLIC $<TARGET_PROPERTY:cordon_base_objects,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(cordon_json PRIVATE nlohmann_json::nlohmann_json)
