cmake_minimum_required(VERSION 3.25)
project(troupe VERSION 0.1.0 LANGUAGES CXX)

set(PHP_CONFIG "" CACHE FILEPATH
  "php-config of a thread-safe embed build; without it only the unit tests are built")
set(TROUPE_SANITIZE "" CACHE STRING "Values for -fsanitize, such as address,undefined or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# Line tables are enough for a backtrace, and build much faster than full debug information.
# Assertions stay on.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -g1)
  # An installed program does not say where it was built.
  add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/= -fmacro-prefix-map=${PROJECT_BINARY_DIR}/=)
endif()
add_compile_options(-Wall -Wextra -Werror)
add_compile_definitions(TROUPE_VERSION="${PROJECT_VERSION}")
add_link_options(-fuse-ld=mold)
if(TROUPE_SANITIZE)
  add_compile_options(-O1 -fsanitize=${TROUPE_SANITIZE} -fno-omit-frame-pointer)
  # Sanitizers make GCC misjudge std::optional.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
  add_link_options(-fsanitize=${TROUPE_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS url)
find_package(spdlog REQUIRED)

# Most files spend longer reading these than their own text. A file still names what it uses:
# the linter reads each without them.
set(precompiled_standard
  <algorithm> <array> <atomic> <chrono> <deque> <filesystem> <functional> <list> <map> <memory>
  <mutex> <optional> <ranges> <set> <span> <string> <thread> <unordered_map> <variant> <vector>)
set(precompiled ${precompiled_standard} <boost/intrusive/list.hpp> <spdlog/spdlog.h>)

# The files of a folder are compiled as one, so that the templates they share are compiled once.
# A name that is private to a file must therefore be unique in its folder.
option(TROUPE_BY_FOLDER "Compile the files of a folder as one" ON)
function(compile_by_folder target)
  if(NOT TROUPE_BY_FOLDER)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes those files for headers.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Makes the library troupe_<name> from the calling directory's sources, less those after EXCEPT.
# Its include path holds one link, to that directory. So includes are written from the project's
# root, and yet a layer sees only itself and the layers that it links.
function(troupe_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" EXCEPT)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(REMOVE_ITEM sources ${layer_EXCEPT})

  set(view ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${view})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${view}/${name} SYMBOLIC)

  add_library(troupe_${name} STATIC ${sources})
  compile_by_folder(troupe_${name} ${sources})
  target_include_directories(troupe_${name} PUBLIC ${view})
endfunction()

add_subdirectory(config)
add_subdirectory(actors)
if(PHP_CONFIG)
  add_subdirectory(php_bridge)
endif()
add_subdirectory(daemon)
add_subdirectory(tests/unit)
add_subdirectory(tests/fuzz)
add_subdirectory(tests/bench)
