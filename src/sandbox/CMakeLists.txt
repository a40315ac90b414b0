belljar_layer(sandbox USES watch)
target_link_libraries(belljar_sandbox PRIVATE belljar_retry)
