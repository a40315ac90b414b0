belljar_layer(hook USES runners)
target_link_libraries(belljar_hook PRIVATE nlohmann_json::nlohmann_json)
