function(php_config option result)
  execute_process(COMMAND ${PHP_CONFIG} ${option}
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${result} ${answer} PARENT_SCOPE)
endfunction()

php_config(--include-dir php_include)
php_config(--prefix php_prefix)
find_library(libphp php PATHS ${php_prefix}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)
find_package(LibXml2 REQUIRED)
find_package(PostgreSQL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(CURL REQUIRED)

add_library(php INTERFACE)
target_include_directories(php SYSTEM INTERFACE
  ${php_include} ${php_include}/main ${php_include}/Zend ${php_include}/TSRM ${php_include}/ext)
target_compile_definitions(php INTERFACE ZEND_ENABLE_STATIC_TSRMLS_CACHE=1)
# That build of PHP lays its arenas out differently, and its headers do not say so.
php_config(--configure-options php_options)
if(php_options MATCHES "enable-address-sanitizer")
  target_compile_definitions(php INTERFACE ZEND_TRACK_ARENA_ALLOC)
endif()
# CMake puts the directory of a library that is linked by its path into the program's rpath.
target_link_libraries(php INTERFACE ${libphp})

troupe_layer(php_bridge EXCEPT ${CMAKE_CURRENT_SOURCE_DIR}/transfer/values_fuzzer.cpp)
target_precompile_headers(troupe_php_bridge PRIVATE ${precompiled})
target_link_libraries(troupe_php_bridge PUBLIC troupe_actors
  PRIVATE php LibXml2::LibXml2 PostgreSQL::PostgreSQL SQLite::SQLite3 CURL::libcurl)

# An installed PHP keeps its extensions at the same place, as seen from libphp.
php_config(--extension-dir php_extensions)
cmake_path(RELATIVE_PATH php_extensions BASE_DIRECTORY ${php_prefix}/lib)
set_source_files_properties(ini/installation.cpp PROPERTIES
  COMPILE_DEFINITIONS TROUPE_EXTENSIONS_FROM_LIBPHP="${php_extensions}")

# Only PHP calls our flock(), so nothing else would pull it out of the archive.
target_link_options(troupe_php_bridge INTERFACE LINKER:--undefined=flock)

# The same goes for our versions of libpq's functions.
target_link_options(troupe_php_bridge INTERFACE LINKER:--undefined=PQexec)

# The stubs are the API. PHP's own tool compiles each NAME.stub.php into <NAME_arginfo.h>,
# whose table of functions is renamed to NAME_functions.
php_config(--php-binary php_binary)
file(GLOB stubs CONFIGURE_DEPENDS api/*/*.stub.php)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/arginfo)
file(MAKE_DIRECTORY ${generated})
foreach(stub ${stubs})
  cmake_path(GET stub STEM name)
  add_custom_command(OUTPUT ${generated}/${name}_arginfo.h DEPENDS ${stub}
    COMMAND ${CMAKE_COMMAND} -E copy ${stub} ${generated}
    COMMAND ${php_binary} -n ${php_prefix}/lib/php/build/gen_stub.php --force-regeneration
            ${generated}/${name}.stub.php
    COMMAND sed -i s/ext_functions/${name}_functions/ ${generated}/${name}_arginfo.h)
  list(APPEND arginfo ${generated}/${name}_arginfo.h)
endforeach()
add_custom_target(arginfo DEPENDS ${arginfo})
add_dependencies(troupe_php_bridge arginfo)
target_include_directories(troupe_php_bridge SYSTEM PRIVATE ${generated})

# For library/library.cpp: the text of each PHP file in `folder`, with its path after `prefix`.
function(add_to_library folder prefix)
  file(GLOB_RECURSE paths RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*.php)
  foreach(path ${paths})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${path})
    file(READ ${folder}/${path} text)
    string(APPEND library_files "{\"${prefix}${path}\", R\"php(${text})php\"},\n")
  endforeach()
  set(library_files "${library_files}" PARENT_SCOPE)
endfunction()

add_to_library(${CMAKE_CURRENT_SOURCE_DIR}/library "")
add_to_library(${PROJECT_SOURCE_DIR}/adapters/src Adapters/)
file(CONFIGURE OUTPUT ${generated}/library_files.inc CONTENT "@library_files@" @ONLY)
