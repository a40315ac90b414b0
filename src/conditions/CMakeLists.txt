belljar_layer(conditions USES runners)
target_link_libraries(belljar_conditions PRIVATE belljar_carrier)

file(GLOB sources CONFIGURE_DEPENDS preload/*.c)
belljar_preloaded(conditions ${sources})
