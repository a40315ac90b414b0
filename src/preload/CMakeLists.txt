# What the launcher needs to hand a library to the first program.
add_library(belljar_carrier STATIC carrier.c executable.c)
target_compile_definitions(belljar_carrier PRIVATE _GNU_SOURCE)
target_include_directories(belljar_carrier INTERFACE "${PROJECT_SOURCE_DIR}/src")

# belljar_library(NAME SOURCE...) makes a library for LD_PRELOAD, and embeds it as NAME.so. Its
# target is NAME_library.
function(belljar_library name)
  set(target ${name}_library)
  add_library(${target} MODULE ${ARGN} "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/next.c")
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE "-iquote${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  # It runs inside other people's programs, so the build type has no say in it: it gets no sanitizer
  # and no fortification, and its loops must not become calls that a sanitizer intercepts.
  target_compile_options(${target} PRIVATE
    -O2 -fno-sanitize=all -fno-builtin -fno-stack-protector -U_FORTIFY_SOURCE -Wp,-U_FORTIFY_SOURCE)
  # Link-time optimisation, which some distributions turn on, would take the hints for constants.
  target_compile_options(${target} PRIVATE -fno-lto)
  # It names no library and no symbol version, so it loads beside any libc, even one that is older
  # than the build's.
  target_link_options(${target} PRIVATE -nostdlib)
  target_link_libraries(${target} PRIVATE gcc)
  # Every process pays for each mapping that the library needs, so it has only two.
  target_link_options(${target} PRIVATE
    -fno-sanitize=all -s -Wl,-z,now,-z,norelro,-z,noseparate-code)
  belljar_embed(${name}.so "${CMAKE_CURRENT_BINARY_DIR}/lib${target}.so" ${target})
endfunction()

# The same, for one that follows into the programs that its process starts. It implements launch.h.
function(belljar_preloaded name)
  set(here "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  belljar_library(${name} ${ARGN} "${here}/carrier.c" "${here}/executable.c" "${here}/spawn.c")
endfunction()
