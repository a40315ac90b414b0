belljar_layer(retry USES watch)
target_link_libraries(belljar_retry PRIVATE belljar_carrier)

file(GLOB sources CONFIGURE_DEPENDS library/*.c)
belljar_preloaded(retry ${sources})
# Every process of a watched run loads it, so it is kept small.
target_compile_options(retry_library PRIVATE -Os -fno-plt)
target_link_options(retry_library PRIVATE -Wl,-Bsymbolic,--build-id=none)
