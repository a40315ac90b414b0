belljar_layer(runners USES sandbox)

file(GLOB scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  descriptions/*.toml descriptions/*.sh node/* ruby/*)
foreach(file IN LISTS scripts)
  belljar_embed("${file}" "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
endforeach()

belljar_library(gtest preload/gtest.c)

# The jar holds only belljar's classes. It runs against the project's own JUnit.
find_program(JAVAC javac REQUIRED)
find_path(JUNIT_JARS junit-platform-launcher.jar PATHS /usr/share/java /usr/share/java/junit5
  REQUIRED NO_CMAKE_FIND_ROOT_PATH)
set(junit_jars junit-platform-launcher junit-platform-engine junit-platform-commons junit-jupiter-api)
list(TRANSFORM junit_jars REPLACE ".+" "${JUNIT_JARS}/\\0.jar")
list(JOIN junit_jars ":" class_path)
file(CONFIGURE OUTPUT "junit/META-INF/services/org.junit.platform.launcher.TestExecutionListener"
  CONTENT "belljar.Hooks\n")
file(CONFIGURE OUTPUT "junit/META-INF/services/org.junit.jupiter.api.extension.Extension"
  CONTENT "belljar.Hooks$Judge\n")
set(jar "${CMAKE_CURRENT_BINARY_DIR}/junit.jar")
add_custom_command(OUTPUT "${jar}"
  COMMAND "${JAVAC}" --release 8 -nowarn -Xlint:-options -cp "${class_path}" -d .
    "${CMAKE_CURRENT_SOURCE_DIR}/jvm/belljar/Hooks.java"
  COMMAND "${CMAKE_COMMAND}" -E tar cf "${jar}" --format=zip --mtime=2020-01-01 META-INF belljar
  WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/junit"
  DEPENDS jvm/belljar/Hooks.java
  COMMENT "Compiling junit.jar" VERBATIM)
add_custom_target(junit_jar DEPENDS "${jar}")
belljar_embed(junit.jar "${jar}" junit_jar)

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

file(GLOB hooks CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/python"
  python/belljar_hooks/*.py)
file(GLOB pytest CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/python"
  python/belljar_pytest/*.py)

# An entry point announces the pytest plugin, so a pytest that loses PYTHONPATH runs without it.
set(metadata "belljar-${PROJECT_VERSION}.dist-info")
file(CONFIGURE OUTPUT "pytest_stage/${metadata}/METADATA"
  CONTENT "Metadata-Version: 2.1\nName: belljar\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT "pytest_stage/${metadata}/entry_points.txt"
  CONTENT "[pytest11]\nbelljar_pytest = belljar_pytest\n")
pack_python(pytest ${hooks} ${pytest} "${metadata}/METADATA" "${metadata}/entry_points.txt")
pack_python(unittest ${hooks} belljar_unittest.py sitecustomize.py)
