belljar_layer(retry USES watch)
target_link_libraries(belljar_retry PRIVATE belljar_carrier)

file(GLOB sources CONFIGURE_DEPENDS library/*.c)
belljar_preloaded(retry ${sources})
target_include_directories(retry_library PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_compile_options(retry_library PRIVATE -fno-plt)
target_link_options(retry_library PRIVATE -Wl,-Bsymbolic,--build-id=none)
