find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)

# Most of a file's compile time goes on the headers and templates that its neighbours use too.
function(belljar_join_sources target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${BELLJAR_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# belljar_layer(FOLDER [USES FOLDER...]) makes the library belljar_FOLDER from the C++ files of this
# directory. Its include path holds a link to its own headers and to those of the layers that it
# uses, so an include of any other layer does not compile.
function(belljar_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" USES)
  set(headers "${CMAKE_CURRENT_BINARY_DIR}/include")
  file(MAKE_DIRECTORY "${headers}/belljar")
  file(CREATE_LINK "${PROJECT_SOURCE_DIR}/include/belljar/${name}" "${headers}/belljar/${name}"
    SYMBOLIC)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM layer_USES PREPEND belljar_)
  add_library(belljar_${name} STATIC ${sources})
  belljar_join_sources(belljar_${name})
  target_include_directories(belljar_${name} PUBLIC "${headers}")
  target_compile_options(belljar_${name} PRIVATE -ffunction-sections -fdata-sections)
  target_link_libraries(belljar_${name} PUBLIC ${layer_USES})
endfunction()

add_subdirectory(preload)
foreach(layer sys host policy plan watch retry sandbox report runners conditions each audit diagnose hook cli)
  add_subdirectory(${layer})
endforeach()

# Start-up and each trapped call run through these, so they are built for speed rather than size.
foreach(layer sys host policy plan watch)
  target_compile_options(belljar_${layer} PRIVATE $<$<CONFIG:Release>:-O2>)
endforeach()

# The embedded files come from several layers, and sys::embedded() finds them.
add_library(belljar_embedded STATIC)
target_include_directories(belljar_embedded PRIVATE "${PROJECT_SOURCE_DIR}/include")
belljar_link_embedded(belljar_embedded)
target_link_libraries(belljar_sys PRIVATE belljar_embedded)
