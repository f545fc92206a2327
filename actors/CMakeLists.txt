find_library(CAF_CORE caf_core REQUIRED)
find_library(HIREDIS hiredis REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(SQLite3 REQUIRED)

troupe_layer(actors)
target_link_libraries(troupe_actors
  PUBLIC troupe_config ${CAF_CORE} Boost::headers spdlog::spdlog Threads::Threads
  PRIVATE ${HIREDIS} OpenSSL::SSL SQLite::SQLite3)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS remote/store.lua)
file(READ remote/store.lua store_script)
configure_file(remote/store_script.hpp.in generated/store_script.hpp @ONLY)
target_include_directories(troupe_actors PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
