belljar_layer(retry USES watch)
target_link_libraries(belljar_retry PRIVATE belljar_carrier)

file(GLOB sources CONFIGURE_DEPENDS library/*.c)
belljar_preloaded(retry ${sources})
# It names no library and no symbol version, so it loads beside any glibc, even one that is older
# than the build's.
target_compile_options(retry_library PRIVATE -Os -fno-stack-protector -fno-plt)
target_link_options(retry_library PRIVATE -nostdlib -Wl,-Bsymbolic,--build-id=none)
target_link_libraries(retry_library PRIVATE gcc)
