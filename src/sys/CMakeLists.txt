find_path(FMT_INCLUDE fmt/core.h REQUIRED)
find_path(TL_EXPECTED_INCLUDE tl/expected.hpp REQUIRED)
find_path(UTFCPP_INCLUDE utf8.h PATH_SUFFIXES utf8cpp REQUIRED)

belljar_layer(sys)
set_source_files_properties(fmt.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(belljar_sys SYSTEM
  PUBLIC "${FMT_INCLUDE}" "${TL_EXPECTED_INCLUDE}" PRIVATE "${UTFCPP_INCLUDE}")
target_link_libraries(belljar_sys PUBLIC Threads::Threads)

# Every other layer uses this one, and so gets these.
if(BELLJAR_SANITIZE)
  target_compile_options(belljar_sys PUBLIC
    -fsanitize=${BELLJAR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(belljar_sys PUBLIC -fsanitize=${BELLJAR_SANITIZE})
endif()
