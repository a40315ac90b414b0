belljar_layer(report USES sandbox)
target_link_libraries(belljar_report PRIVATE nlohmann_json::nlohmann_json)
