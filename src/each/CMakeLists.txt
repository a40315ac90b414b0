find_path(PUGIXML_INCLUDE pugixml.hpp REQUIRED)
find_library(PUGIXML_LIBRARY NAMES libpugixml.a pugixml REQUIRED)

belljar_layer(each USES report runners)
target_include_directories(belljar_each SYSTEM PRIVATE "${PUGIXML_INCLUDE}")
target_link_libraries(belljar_each PRIVATE "${PUGIXML_LIBRARY}")
