set(packaging "${PROJECT_SOURCE_DIR}/packaging")
set(data "${CMAKE_INSTALL_DATADIR}")

install(TARGETS belljar)

foreach(section 1 5 7)
  file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/man/*.${section}")
  install(FILES ${pages} DESTINATION "${CMAKE_INSTALL_MANDIR}/man${section}")
endforeach()

set(BELLJAR_ZSH_DIR "${data}/zsh/site-functions" CACHE STRING "Where the zsh completion goes")
install(FILES "${packaging}/completions/_belljar" DESTINATION "${BELLJAR_ZSH_DIR}")
install(FILES "${packaging}/completions/belljar.bash"
  DESTINATION "${data}/bash-completion/completions" RENAME belljar)
install(FILES "${packaging}/completions/belljar.fish"
  DESTINATION "${data}/fish/vendor_completions.d")

# Loading the profile loosens a restriction of the host's, so that is left to its administrator.
install(FILES "${packaging}/apparmor/belljar" DESTINATION "${data}/belljar/apparmor")

install(FILES "${packaging}/belljar.schema.json" DESTINATION "${data}/belljar")
install(FILES "${packaging}/cmake/Belljar.cmake"
  DESTINATION "${data}/cmake/Belljar" RENAME BelljarConfig.cmake)
