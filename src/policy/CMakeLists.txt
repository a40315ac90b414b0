find_path(TOMLPLUSPLUS_INCLUDE toml++/toml.h REQUIRED)

# The TOML parser is compiled once, for the layer and for the program that parses the presets.
add_library(belljar_toml OBJECT toml/document.cpp)
target_include_directories(belljar_toml PUBLIC "${CMAKE_CURRENT_BINARY_DIR}/include")
target_include_directories(belljar_toml SYSTEM PRIVATE "${TOMLPLUSPLUS_INCLUDE}")
target_link_libraries(belljar_toml PUBLIC belljar_sys)

add_executable(parse_presets toml/parse_presets.cpp entries.cpp)
target_link_libraries(parse_presets PRIVATE belljar_toml)
file(GLOB presets CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/policies/*.toml")
add_custom_command(OUTPUT parsed_presets.cpp COMMAND parse_presets parsed_presets.cpp ${presets}
  DEPENDS parse_presets ${presets} COMMENT "Parsing the presets" VERBATIM)

belljar_layer(policy USES host)
target_sources(belljar_policy PRIVATE
  $<TARGET_OBJECTS:belljar_toml> "${CMAKE_CURRENT_BINARY_DIR}/parsed_presets.cpp")

find_path(PUGIXML_INCLUDE pugixml.hpp REQUIRED)
find_library(PUGIXML_LIBRARY NAMES libpugixml.a pugixml REQUIRED)
target_include_directories(belljar_policy SYSTEM PRIVATE "${PUGIXML_INCLUDE}")
target_link_libraries(belljar_policy PRIVATE "${PUGIXML_LIBRARY}" nlohmann_json::nlohmann_json)
