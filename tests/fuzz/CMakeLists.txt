# For `make fuzz`. Each fuzzer compiles only the sources that it tries.
function(fuzzer name)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE sources)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${sources})
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(fuzz_${name} PRIVATE spdlog::spdlog)
endfunction()

fuzzer(ranges tests/fuzz/ranges.cpp daemon/syntax/byte_range.cpp)
fuzzer(routing tests/fuzz/routing.cpp daemon/files/router.cpp daemon/syntax/url_path.cpp config/text.cpp)
fuzzer(forwarded tests/fuzz/forwarded.cpp daemon/sites/forwarded.cpp daemon/syntax/authority.cpp
  daemon/syntax/header_text.cpp config/network.cpp config/quantity.cpp config/text.cpp
  actors/requests/spool.cpp actors/requests/spool_quota.cpp)

if(PHP_CONFIG)
  fuzzer(values php_bridge/transfer/values_fuzzer.cpp php_bridge/transfer/value_decoding.cpp
    php_bridge/transfer/value_encoding.cpp php_bridge/engine/boundary.cpp)
  target_link_libraries(fuzz_values PRIVATE php)
endif()
