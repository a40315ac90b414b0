belljar_layer(cli USES diagnose each hook)
target_compile_definitions(belljar_cli PRIVATE BELLJAR_VERSION="${PROJECT_VERSION}")
target_link_libraries(belljar_cli PRIVATE CLI11::CLI11)

add_executable(belljar main.cpp)
set_target_properties(belljar PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_link_libraries(belljar PRIVATE belljar_cli)
target_link_options(belljar PRIVATE -Wl,--gc-sections)
if(BELLJAR_STATIC AND NOT BELLJAR_SANITIZE)
  # Three processes map the binary at each start, and the kernel maps 64 KiB at a fault. They take
  # fewer faults with code and constants in one aligned segment, and with the code that they run
  # side by side. An outdated script only makes them slower.
  set(order "${PROJECT_SOURCE_DIR}/packaging/cmake/start-up.ld")
  target_link_options(belljar PRIVATE -static -Wl,-z,noseparate-code,-z,max-page-size=0x10000
    "-T${order}" -Xlinker "-Map=${PROJECT_BINARY_DIR}/belljar.map")
  set_target_properties(belljar PROPERTIES LINK_DEPENDS "${order}")
endif()
