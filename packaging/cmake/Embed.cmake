# belljar_embed(NAME FILE [TARGET]) places FILE in the binary, where sys::embedded(NAME) finds it.
# TARGET is the target that makes FILE, if the build does.
function(belljar_embed name file)
  set_property(GLOBAL APPEND PROPERTY BELLJAR_EMBED_NAMES "${name}")
  set_property(GLOBAL APPEND PROPERTY BELLJAR_EMBED_FILES "${file}")
  set_property(GLOBAL APPEND PROPERTY BELLJAR_EMBED_TARGETS ${ARGN})
endfunction()

# Adds the table of every file embedded so far to TARGET.
function(belljar_link_embedded target)
  get_property(names GLOBAL PROPERTY BELLJAR_EMBED_NAMES)
  get_property(files GLOBAL PROPERTY BELLJAR_EMBED_FILES)
  get_property(makers GLOBAL PROPERTY BELLJAR_EMBED_TARGETS)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/embedded_files.cpp")
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/WriteEmbedded.cmake")
  add_custom_command(OUTPUT "${source}"
    COMMAND "${CMAKE_COMMAND}" "-DNAMES=${names}" "-DFILES=${files}" "-DOUTPUT=${source}"
            -P "${script}"
    DEPENDS ${files} ${makers} "${script}"
    COMMENT "Embedding files" VERBATIM)
  target_sources(${target} PRIVATE "${source}")
endfunction()
