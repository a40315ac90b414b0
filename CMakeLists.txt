cmake_minimum_required(VERSION 3.22)
project(belljar VERSION 0.3.0 LANGUAGES C CXX)

option(BUILD_TESTING "Build the tests" ON)
option(BELLJAR_WERROR "Treat compiler warnings as errors" OFF)
option(BELLJAR_STATIC "Link the launcher statically, which halves its start-up time" ON)
option(BELLJAR_UNITY "Compile each folder as one file, which halves a build from scratch" ON)
set(BELLJAR_SANITIZE "" CACHE STRING "Sanitizers for the C++ code, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
# Most of the code runs once or not at all, and a small binary starts and compiles sooner.
set(CMAKE_CXX_FLAGS_RELEASE "-Os -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Without this, make would build the layers one after another.
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
if(BELLJAR_WERROR)
  add_compile_options(-Werror)
endif()

include(GNUInstallDirs)
include(packaging/cmake/Embed.cmake)

add_subdirectory(src)
include(packaging/cmake/Install.cmake)

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
