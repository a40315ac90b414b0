belljar_layer(runners USES sandbox)

# The pytest plugin travels as a zip file on PYTHONPATH that announces it by an entry point. A pytest
# that loses PYTHONPATH then merely runs without it, and Python has nowhere to write bytecode.
set(stage "${CMAKE_CURRENT_BINARY_DIR}/plugin")
set(archive "${CMAKE_CURRENT_BINARY_DIR}/pytest.zip")
set(metadata "belljar-${PROJECT_VERSION}.dist-info")
file(CONFIGURE OUTPUT "${stage}/${metadata}/METADATA"
  CONTENT "Metadata-Version: 2.1\nName: belljar\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT "${stage}/${metadata}/entry_points.txt"
  CONTENT "[pytest11]\nbelljar_pytest = belljar_pytest\n")

file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" belljar_pytest/*.py)
add_custom_command(OUTPUT "${archive}"
  COMMAND "${CMAKE_COMMAND}" -E copy_directory
          "${CMAKE_CURRENT_SOURCE_DIR}/belljar_pytest" belljar_pytest
  COMMAND "${CMAKE_COMMAND}" -E tar cf "${archive}" --format=zip --mtime=2020-01-01
          ${modules} "${metadata}/METADATA" "${metadata}/entry_points.txt"
  WORKING_DIRECTORY "${stage}"
  DEPENDS ${modules}
  COMMENT "Packing the pytest plugin" VERBATIM)
add_custom_target(pytest_plugin DEPENDS "${archive}")
belljar_embed(pytest.zip "${archive}" pytest_plugin)
