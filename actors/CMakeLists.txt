find_library(CAF_CORE caf_core REQUIRED)

troupe_layer(actors)
target_link_libraries(troupe_actors
  PUBLIC troupe_config ${CAF_CORE} Boost::headers spdlog::spdlog Threads::Threads)
