belljar_layer(audit USES report conditions)

# The launcher shares the log's layout with the library.
target_sources(belljar_audit PRIVATE preload/log.c)
target_compile_options(belljar_audit PRIVATE "-iquote${PROJECT_SOURCE_DIR}/src/preload")
target_link_libraries(belljar_audit PRIVATE belljar_carrier)

file(GLOB sources CONFIGURE_DEPENDS preload/*.c)
belljar_preloaded(audit ${sources})

belljar_embed(audit-go-test "${CMAKE_CURRENT_SOURCE_DIR}/go-test.sh")
