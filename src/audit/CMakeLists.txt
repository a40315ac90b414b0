belljar_layer(audit USES report runners)

# The launcher shares the log's layout and the inspection of programs with the library.
set(shared preload/log.c preload/executable.c)
list(TRANSFORM shared PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
target_sources(belljar_audit PRIVATE ${shared})

# The library runs inside other people's programs, so the build type has no say in it: it gets no
# sanitizer and no fortification, and its loops must not become calls that a sanitizer intercepts.
file(GLOB sources CONFIGURE_DEPENDS preload/*.c)
add_library(belljar_preload MODULE ${sources})
set_target_properties(belljar_preload PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
target_compile_definitions(belljar_preload PRIVATE _GNU_SOURCE)
target_compile_options(belljar_preload PRIVATE
  -O2 -fno-sanitize=all -fno-builtin -U_FORTIFY_SOURCE -Wp,-U_FORTIFY_SOURCE)
# Every audited process pays for each mapping that the library needs, so it has only two.
target_link_options(belljar_preload PRIVATE
  -fno-sanitize=all -s -Wl,-z,now,-z,norelro,-z,noseparate-code)
belljar_embed(audit.so "${CMAKE_CURRENT_BINARY_DIR}/libbelljar_preload.so" belljar_preload)
