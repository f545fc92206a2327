find_package(yaml-cpp REQUIRED)

troupe_layer(config)
target_link_libraries(troupe_config PRIVATE yaml-cpp Boost::url)
