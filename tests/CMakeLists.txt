find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Unit tests: one program for each folder of unit/, linked with the layer of that name.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true unit/*)
add_custom_target(unit_tests)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME name)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  if(sources)
    add_executable(unit_${name} ${sources})
    belljar_join_sources(unit_${name})
    target_compile_options(unit_${name} PRIVATE -O0)
    target_compile_definitions(unit_${name} PRIVATE BELLJAR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    target_link_libraries(unit_${name} PRIVATE belljar_${name} GTest::gmock GTest::gtest_main rapidcheck)
    list(APPEND units unit_${name})
    add_dependencies(unit_tests unit_${name})
    add_test(NAME unit.${name} COMMAND unit_${name})
    set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 300)
  endif()
endforeach()

# ccache and its kin do not cache what uses a precompiled header, and save more than it does.
if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  target_precompile_headers(unit_sys PRIVATE <chrono> <gmock/gmock.h> <gtest/gtest.h>)
  list(REMOVE_ITEM units unit_sys)
  foreach(unit IN LISTS units)
    target_precompile_headers(${unit} REUSE_FROM unit_sys)
    target_compile_options(${unit} PRIVATE -Wno-error=invalid-pch)
  endforeach()
endif()

# Small programs for the end-to-end tests: one for each file. Those named *_gtest use GoogleTest.
find_library(SECCOMP_LIBRARY seccomp REQUIRED)
file(GLOB programs CONFIGURE_DEPENDS programs/*.c programs/*.cpp)
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(${name} "${source}")
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY programs)
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE -Wl,--as-needed "${SECCOMP_LIBRARY}" pthread)
  if(name MATCHES "_gtest$")
    target_link_libraries(${name} PRIVATE GTest::gtest_main)
  endif()
endforeach()

# belljar with its table of trapped calls emptied, which shows what the kernel refuses by itself.
add_custom_command(OUTPUT empty_filter.cpp COMMAND make_filter empty_filter.cpp --empty
  DEPENDS make_filter)
add_executable(untrapped_belljar ../src/cli/main.cpp empty_filter.cpp)
set_target_properties(untrapped_belljar PROPERTIES RUNTIME_OUTPUT_DIRECTORY programs)
target_link_libraries(untrapped_belljar PRIVATE belljar_cli)

# End-to-end tests: one entry for each module. The system's Python is the one that the
# distribution's pytest belongs to, and that every user can run.
find_program(BELLJAR_PYTHON python3 PATHS /usr/bin NO_DEFAULT_PATH)
find_program(BELLJAR_PYTHON python3 REQUIRED)
file(GLOB modules CONFIGURE_DEPENDS e2e/test_*.py)
foreach(module IN LISTS modules)
  string(REGEX REPLACE ".*/test_(.*)\\.py" "\\1" name "${module}")
  add_test(NAME e2e.${name} COMMAND "${BELLJAR_PYTHON}" -B -m pytest -q "${module}")
  set_tests_properties(e2e.${name} PROPERTIES
    LABELS e2e TIMEOUT 1200 ENVIRONMENT "BELLJAR_BUILD=${PROJECT_BINARY_DIR}")
endforeach()

# A fresh build knows no timings, so it is told which modules to start first.
foreach(name shake stress cpython toolchains faults process ways)
  set_tests_properties(e2e.${name} PROPERTIES COST 100)
endforeach()

add_subdirectory(fuzz)
