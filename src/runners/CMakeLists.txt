belljar_layer(runners USES sandbox)

file(GLOB descriptions CONFIGURE_DEPENDS descriptions/*.toml)
foreach(file IN LISTS descriptions)
  cmake_path(GET file STEM name)
  belljar_embed("descriptions/${name}" "${file}")
endforeach()
belljar_embed(listing.sh "${CMAKE_CURRENT_SOURCE_DIR}/descriptions/listing.sh")

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" node/*)
foreach(file IN LISTS scripts)
  belljar_embed("${file}" "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
endforeach()

belljar_library(gtest preload/gtest.c)

# Python code travels as a zip file on PYTHONPATH, where Python has nowhere to write bytecode.
function(pack_python name)
  set(stage "${CMAKE_CURRENT_BINARY_DIR}/${name}_stage")
  set(archive "${CMAKE_CURRENT_BINARY_DIR}/${name}.zip")
  file(MAKE_DIRECTORY "${stage}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS python/*.py)
  add_custom_command(OUTPUT "${archive}"
    COMMAND "${CMAKE_COMMAND}" -E copy_directory "${CMAKE_CURRENT_SOURCE_DIR}/python" .
    COMMAND "${CMAKE_COMMAND}" -E tar cf "${archive}" --format=zip --mtime=2020-01-01 ${ARGN}
    WORKING_DIRECTORY "${stage}"
    DEPENDS ${sources}
    COMMENT "Packing ${name}.zip" VERBATIM)
  add_custom_target(${name}_zip DEPENDS "${archive}")
  belljar_embed(${name}.zip "${archive}" ${name}_zip)
endfunction()

foreach(package hooks pytest)
  file(GLOB ${package} CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/python"
    python/belljar_${package}/*.py)
endforeach()

# An entry point announces the pytest plugin, so a pytest that loses PYTHONPATH runs without it.
set(metadata "belljar-${PROJECT_VERSION}.dist-info")
file(CONFIGURE OUTPUT "pytest_stage/${metadata}/METADATA"
  CONTENT "Metadata-Version: 2.1\nName: belljar\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT "pytest_stage/${metadata}/entry_points.txt"
  CONTENT "[pytest11]\nbelljar_pytest = belljar_pytest\n")
pack_python(pytest ${hooks} ${pytest} "${metadata}/METADATA" "${metadata}/entry_points.txt")
pack_python(unittest ${hooks} belljar_unittest.py sitecustomize.py)
