# Runs each of a project's CTest tests in a belljar sandbox of its own. See belljar-runners(7).
#
#   find_package(Belljar REQUIRED)    # or include() a copy of this file
#   belljar_sandbox_tests([OPTIONS <belljar option>...] [EXCLUDE <regex of test names>])
#
# CMake 3.25 has no test launcher, and some tests are only discovered at build time. So this file is
# read a second time, by ctest, where it stands in front of the commands that declare tests.
cmake_policy(VERSION 3.22)

function(_belljar_quote_for_shell result)
  set(words "")
  foreach(word IN LISTS ARGN)
    string(REPLACE "'" "'\\''" word "${word}")
    string(APPEND words " '${word}'")
  endforeach()
  set(${result} "${words}" PARENT_SCOPE)
endfunction()

# ctest may be started in any directory of the build.
function(_belljar_hook_directory directory)
  get_property(hook GLOBAL PROPERTY BELLJAR_HOOK)
  get_property(files DIRECTORY "${directory}" PROPERTY TEST_INCLUDE_FILES)
  set_property(DIRECTORY "${directory}" PROPERTY TEST_INCLUDE_FILES "${hook}" ${files})
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _belljar_hook_directory("${child}")
  endforeach()
endfunction()

function(belljar_sandbox_tests)
  cmake_parse_arguments(PARSE_ARGV 0 given "" "EXCLUDE" "OPTIONS")
  if(DEFINED given_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "belljar_sandbox_tests: put OPTIONS before ${given_UNPARSED_ARGUMENTS}")
  endif()
  get_property(hook GLOBAL PROPERTY BELLJAR_HOOK)
  if(hook)
    message(FATAL_ERROR "belljar_sandbox_tests covers the whole build; call it once")
  endif()
  find_program(BELLJAR_EXECUTABLE belljar
    HINTS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../../bin" REQUIRED)

  # Tests start in the build directory, from where belljar may not find the sources or their policy.
  # --abort keeps WILL_FAIL, skip codes and output patterns from excusing a ledger write.
  set(flags run --abort --quiet --write "${CMAKE_BINARY_DIR}")
  if(NOT EXISTS "${CMAKE_SOURCE_DIR}/belljar.toml")
    list(APPEND flags --write "${CMAKE_SOURCE_DIR}")
  elseif(NOT "--policy" IN_LIST given_OPTIONS AND NOT "--no-policy" IN_LIST given_OPTIONS)
    list(APPEND flags --policy "${CMAKE_SOURCE_DIR}/belljar.toml")
  endif()
  # The glob has the build configured again when a policy comes or goes.
  file(GLOB ignored CONFIGURE_DEPENDS "${CMAKE_SOURCE_DIR}/belljar.tom[l]")
  _belljar_quote_for_shell(launcher
    "${BELLJAR_EXECUTABLE}" ${flags} --pass "CTEST_RESOURCE_GROUP_*" ${given_OPTIONS})

  set(hook "${CMAKE_BINARY_DIR}/BelljarHook.cmake")
  file(WRITE "${hook}" "if(NOT DEFINED BELLJAR_LAUNCHER)
  set(BELLJAR_LAUNCHER [====[${launcher}]====])
  set(BELLJAR_EXCLUDE [====[${given_EXCLUDE}]====])
  include([====[${CMAKE_CURRENT_FUNCTION_LIST_FILE}]====])
endif()
")
  set_property(GLOBAL PROPERTY BELLJAR_HOOK "${hook}")
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}"
    CALL _belljar_hook_directory "${CMAKE_SOURCE_DIR}")
endfunction()

if(NOT DEFINED BELLJAR_LAUNCHER OR DEFINED CMAKE_PROJECT_NAME)
  return()
endif()

# From here on, ctest is reading.

# Code for a function's own arguments from `first` on. A list would lose semicolons and empty ones.
function(_belljar_arguments result first count)
  set(code "")
  while(first LESS count)
    string(APPEND code " \"\${ARGV${first}}\"")
    math(EXPR first "${first} + 1")
  endwhile()
  set(${result} "${code}" PARENT_SCOPE)
endfunction()

# The shell looks for the program in the working directory first, as ctest would, and adds the flags
# that _belljar_pass_variables() has left in the environment.
string(CONCAT BELLJAR_SCRIPT [[program=$0; [ ! -f "./$0" ] || program=./$0; exec]]
  "${BELLJAR_LAUNCHER}"
  [[ $BELLJAR_ENVIRONMENT $BELLJAR_ENVIRONMENT_MODIFICATION -- "$program" "$@"]])

# The variables that a test's properties set are declared by that, so they are passed. This changes
# the calling function's `count` arguments.
macro(_belljar_pass_variables test count)
  set(index 0)
  while(index LESS ${count})
    set(key "${ARGV${index}}")
    math(EXPR index "${index} + 1")
    if(key MATCHES "^ENVIRONMENT(_MODIFICATION)?$" AND index LESS ${count})
      set(passes "BELLJAR_${key} of ${${test}}")
      foreach(entry IN LISTS ARGV${index})
        if(entry MATCHES "^([A-Za-z_][A-Za-z0-9_]*)=")
          set_property(GLOBAL APPEND_STRING PROPERTY "${passes}" " --pass ${CMAKE_MATCH_1}")
        endif()
      endforeach()
      get_property(flags GLOBAL PROPERTY "${passes}")
      if(key STREQUAL "ENVIRONMENT_MODIFICATION")
        string(PREPEND flags "set:")
      endif()
      list(APPEND ARGV${index} "BELLJAR_${key}=${flags}")
    endif()
  endwhile()
endmacro()

function(add_test name program)
  set(launcher [[/bin/sh -c "${BELLJAR_SCRIPT}"]])
  if(program STREQUAL "NOT_AVAILABLE" OR
     (NOT BELLJAR_EXCLUDE STREQUAL "" AND name MATCHES "${BELLJAR_EXCLUDE}"))
    set(launcher "")
  endif()
  _belljar_arguments(command 1 ${ARGC})
  cmake_language(EVAL CODE "_add_test(\"\${name}\" ${launcher} ${command})")
endfunction()

function(set_tests_properties first)
  _belljar_pass_variables(first ${ARGC})
  _belljar_arguments(arguments 0 ${ARGC})
  cmake_language(EVAL CODE "_set_tests_properties(${arguments})")
endfunction()

# From CMake 4.4. ctest adds these tests by itself, so their common command gets the launcher.
function(discover_tests keyword)
  if(NOT keyword STREQUAL "COMMAND")
    message(FATAL_ERROR "belljar cannot sandbox a discover_tests() that starts with ${keyword}")
  endif()
  string(SHA1 call "${ARGV}")
  _belljar_pass_variables(call ${ARGC})
  _belljar_arguments(arguments 1 ${ARGC})
  cmake_language(EVAL CODE
    "_discover_tests(COMMAND /bin/sh -c \"\${BELLJAR_SCRIPT}\" ${arguments})")
endfunction()
