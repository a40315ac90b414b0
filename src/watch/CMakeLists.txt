belljar_layer(watch USES plan)
target_link_libraries(belljar_watch PRIVATE nlohmann_json::nlohmann_json)

find_path(SECCOMP_INCLUDE seccomp.h REQUIRED)
find_library(SECCOMP_LIBRARY seccomp REQUIRED)

add_executable(make_filter generator/main.cpp)
target_include_directories(make_filter PRIVATE "${PROJECT_SOURCE_DIR}/include" "${SECCOMP_INCLUDE}")
target_link_libraries(make_filter PRIVATE "${SECCOMP_LIBRARY}")

add_custom_command(OUTPUT filter.cpp COMMAND make_filter filter.cpp DEPENDS make_filter
  COMMENT "Compiling the seccomp filter")
add_library(belljar_filter STATIC "${CMAKE_CURRENT_BINARY_DIR}/filter.cpp")
target_include_directories(belljar_filter PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(belljar_watch PRIVATE belljar_filter)
