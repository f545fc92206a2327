function(php_config option result)
  execute_process(COMMAND ${PHP_CONFIG} ${option}
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${result} ${answer} PARENT_SCOPE)
endfunction()

php_config(--include-dir php_include)
php_config(--prefix php_prefix)
find_library(libphp php PATHS ${php_prefix}/lib NO_DEFAULT_PATH NO_CACHE REQUIRED)

troupe_layer(php_bridge)
target_include_directories(troupe_php_bridge SYSTEM PRIVATE
  ${php_include} ${php_include}/main ${php_include}/Zend ${php_include}/TSRM ${php_include}/ext)
# CMake puts the directory of a library that is linked by its path into the program's rpath.
target_link_libraries(troupe_php_bridge PUBLIC troupe_actors PRIVATE ${libphp})
