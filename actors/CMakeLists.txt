find_library(CAF_CORE caf_core REQUIRED)
find_library(HIREDIS hiredis REQUIRED)
# Global, since actor_tests links the same libraries.
find_package(OpenSSL 3 REQUIRED GLOBAL)
find_package(SQLite3 REQUIRED GLOBAL)
find_package(CURL REQUIRED GLOBAL)

troupe_layer(actors)
target_precompile_headers(troupe_actors PRIVATE ${precompiled})
target_link_libraries(troupe_actors
  PUBLIC troupe_config ${CAF_CORE} Boost::headers spdlog::spdlog Threads::Threads
  PRIVATE ${HIREDIS} OpenSSL::SSL SQLite::SQLite3 CURL::libcurl)

foreach(script remote/store.lua jobs/jobs.lua)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  cmake_path(GET script STEM name)
  file(READ ${script} text)
  configure_file(remote/script.hpp.in generated/${name}_script.hpp @ONLY)
endforeach()
target_include_directories(troupe_actors PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
