find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Threads REQUIRED)
find_path(TL_EXPECTED_INCLUDE tl/expected.hpp REQUIRED)
find_path(TOMLPLUSPLUS_INCLUDE toml++/toml.h REQUIRED)

# Each folder's own C++ files make up the library. A folder that builds or embeds anything else
# says so in a CMakeLists.txt of its own.
file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/cli/main\\.cpp$")
add_library(belljar_core STATIC ${sources})
target_include_directories(belljar_core PUBLIC "${PROJECT_SOURCE_DIR}/include")
target_include_directories(belljar_core SYSTEM
  PUBLIC "${TL_EXPECTED_INCLUDE}" PRIVATE "${TOMLPLUSPLUS_INCLUDE}")
target_compile_definitions(belljar_core PUBLIC BELLJAR_VERSION="${PROJECT_VERSION}")
set_source_files_properties(sandbox/doctor.cpp PROPERTIES
  COMPILE_DEFINITIONS BELLJAR_DATA_DIR="${CMAKE_INSTALL_FULL_DATADIR}/belljar")
target_compile_options(belljar_core PRIVATE -ffunction-sections -fdata-sections)
target_link_libraries(belljar_core
  PUBLIC Threads::Threads PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
if(BELLJAR_SANITIZE)
  target_compile_options(belljar_core PUBLIC
    -fsanitize=${BELLJAR_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_link_options(belljar_core PUBLIC -fsanitize=${BELLJAR_SANITIZE})
endif()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()
belljar_link_embedded(belljar_core)

add_executable(belljar cli/main.cpp)
set_target_properties(belljar PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
target_link_libraries(belljar PRIVATE belljar_core)
target_link_options(belljar PRIVATE -Wl,--gc-sections)
if(BELLJAR_STATIC AND NOT BELLJAR_SANITIZE)
  target_link_options(belljar PRIVATE -static)
endif()
