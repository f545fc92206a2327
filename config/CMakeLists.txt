find_package(yaml-cpp REQUIRED)
find_library(CCTZ cctz REQUIRED)

troupe_layer(config)
target_precompile_headers(troupe_config PRIVATE ${precompiled_standard})
target_link_libraries(troupe_config PRIVATE yaml-cpp Boost::url ${CCTZ})
