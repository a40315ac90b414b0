option(BELLJAR_FUZZ "Build the libFuzzer targets, which needs clang" OFF)
if(NOT BELLJAR_FUZZ)
  # This gives clang-tidy and editors a compile command for them.
  add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL patterns.cpp policy.cpp)
  target_link_libraries(fuzz_sources PRIVATE belljar_plan)
  return()
endif()

# A fuzzer has its own instrumented copy of the few sources that it needs, given as globs in src/.
function(belljar_fuzzer name)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/src/" OUTPUT_VARIABLE globs)
  file(GLOB sources CONFIGURE_DEPENDS ${globs})
  set(sanitize -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  add_executable(fuzz_${name} ${name}.cpp ${sources})
  target_include_directories(fuzz_${name} PRIVATE "${PROJECT_SOURCE_DIR}/include")
  target_compile_options(fuzz_${name} PRIVATE -O1 -gline-tables-only ${sanitize})
  target_link_options(fuzz_${name} PRIVATE ${sanitize})
endfunction()

belljar_fuzzer(patterns plan/patterns.cpp sys/fmt.cpp sys/path.cpp)
belljar_fuzzer(policy host/caller.cpp
  policy/*.cpp policy/toml/document.cpp
  sys/duration.cpp sys/escape.cpp sys/files.cpp sys/path.cpp sys/result.cpp
  sys/fmt.cpp sys/text.cpp)
# For the parsed presets.
target_link_libraries(fuzz_policy PRIVATE belljar_policy)
