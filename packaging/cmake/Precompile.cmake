# Parsing the standard library's headers, and GoogleTest's, is about a third of a build. So they are
# precompiled once for the layers and once for the unit tests.

# The targets of DIRECTORY and those beneath it whose names match PATTERN.
function(belljar_find_targets result directory pattern)
  get_directory_property(found DIRECTORY "${directory}" BUILDSYSTEM_TARGETS)
  list(FILTER found INCLUDE REGEX "${pattern}")
  get_directory_property(children DIRECTORY "${directory}" SUBDIRECTORIES)
  foreach(child IN LISTS children)
    belljar_find_targets(more "${child}" "${pattern}")
    list(APPEND found ${more})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# OWNER precompiles the headers, and every target of that TYPE and name PATTERN uses them.
function(belljar_precompile owner type pattern)
  list(TRANSFORM ARGN REPLACE ".+" "<\\0>" OUTPUT_VARIABLE headers)
  target_precompile_headers(${owner} PRIVATE ${headers})
  belljar_find_targets(targets "${PROJECT_SOURCE_DIR}" "${pattern}")
  # These two hold a generated table each, and belljar_sys depends on one of them.
  list(REMOVE_ITEM targets ${owner} belljar_embedded belljar_filter)
  foreach(target IN LISTS targets)
    get_target_property(its_type ${target} TYPE)
    get_target_property(sources ${target} SOURCES)
    # CMake would look for a header precompiled as C for a target that has C sources.
    if(its_type STREQUAL type AND NOT sources MATCHES "\\.c(;|$)")
      target_precompile_headers(${target} REUSE_FROM ${owner})
      target_compile_options(${target} PRIVATE -Wno-error=invalid-pch)
    endif()
  endforeach()
endfunction()

# ccache and its kin do not cache what uses a precompiled header, and save more than it does.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(standard algorithm array chrono functional map memory optional set span string unordered_map
    variant vector)
  belljar_precompile(belljar_sys STATIC_LIBRARY "^belljar_" ${standard})
  if(BUILD_TESTING)
    belljar_precompile(unit_sys EXECUTABLE "^unit_" ${standard} gmock/gmock.h gtest/gtest.h)
  endif()
endif()
