cordon_component(mcp)
cordon_join_folders(mcp checks session)
target_link_libraries(cordon_mcp PUBLIC cordon::base cordon::json)
