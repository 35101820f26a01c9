find_package(nlohmann_json 3.11 REQUIRED)

cordon_component(mcp)
target_link_libraries(cordon_mcp PUBLIC cordon::base cordon::json PRIVATE nlohmann_json::nlohmann_json)
