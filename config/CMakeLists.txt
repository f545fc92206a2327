find_package(yaml-cpp REQUIRED)
find_library(CCTZ cctz REQUIRED)

troupe_layer(config)
target_precompile_headers(troupe_config PRIVATE ${precompiled_standard})
target_link_libraries(troupe_config PRIVATE yaml-cpp Boost::url ${CCTZ})

# For starter.cpp: the worker scripts that `troupe init` writes.
foreach(name laravel symfony symfony_runtime)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS worker_scripts/${name}.php)
  file(READ worker_scripts/${name}.php text)
  string(APPEND worker_scripts "inline constexpr auto ${name}_worker = R\"php(${text})php\";\n")
endforeach()
file(CONFIGURE OUTPUT generated/worker_scripts.hpp CONTENT "@worker_scripts@" @ONLY)
set_source_files_properties(starter.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
