cordon_component(mcp)
target_link_libraries(cordon_mcp PUBLIC cordon::base cordon::json)
