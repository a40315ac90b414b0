find_path(TOMLPLUSPLUS_INCLUDE toml++/toml.h REQUIRED)

belljar_layer(policy USES host)
target_include_directories(belljar_policy SYSTEM PRIVATE "${TOMLPLUSPLUS_INCLUDE}")

file(GLOB presets CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/policies/*.toml")
foreach(preset IN LISTS presets)
  cmake_path(GET preset STEM name)
  belljar_embed("policies/${name}" "${preset}")
endforeach()
