set(packaging "${PROJECT_SOURCE_DIR}/packaging")
set(data "${CMAKE_INSTALL_DATADIR}")

install(TARGETS belljar)

find_program(LOWDOWN lowdown REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/man/*.[1-8].md")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/man")
set(man_pages "")
foreach(source IN LISTS sources)
  cmake_path(GET source STEM LAST_ONLY name)
  string(REGEX MATCH ".$" section "${name}")
  set(page "${PROJECT_BINARY_DIR}/man/${name}")
  add_custom_command(OUTPUT "${page}"
    COMMAND sh "${packaging}/man_page.sh" "${source}" > "${page}"
    DEPENDS "${source}" "${packaging}/man_page.sh" "${packaging}/debian/changelog"
    VERBATIM)
  install(FILES "${page}" DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}")
  list(APPEND man_pages "${page}")
endforeach()
add_custom_target(manual ALL DEPENDS ${man_pages})
add_dependencies(belljar manual)

install(FILES "${packaging}/completions/_belljar" DESTINATION "${data}/zsh/site-functions")
install(FILES "${packaging}/completions/belljar.bash"
  DESTINATION "${data}/bash-completion/completions" RENAME belljar)
install(FILES "${packaging}/completions/belljar.fish"
  DESTINATION "${data}/fish/vendor_completions.d")

# Loading the profile loosens a restriction of the host's, so that is left to its administrator.
install(FILES "${packaging}/apparmor/belljar" DESTINATION "${data}/belljar/apparmor")

install(FILES "${packaging}/belljar.schema.json" DESTINATION "${data}/belljar")
install(FILES "${packaging}/cmake/Belljar.cmake"
  DESTINATION "${data}/cmake/Belljar" RENAME BelljarConfig.cmake)
