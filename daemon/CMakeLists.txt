find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(ENCODERS REQUIRED IMPORTED_TARGET zlib libbrotlienc libzstd)
pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(WEB REQUIRED IMPORTED_TARGET libnghttp2 re2 libcrypt)
find_library(PROMETHEUS_CORE prometheus-cpp-core REQUIRED)

# cli/ is the program, which needs PHP. The other folders are a library that does not.
file(GLOB program_sources CONFIGURE_DEPENDS cli/*.cpp)

troupe_layer(daemon EXCEPT ${program_sources})
target_precompile_headers(troupe_daemon PRIVATE ${precompiled}
  <boost/asio/generic/stream_protocol.hpp> <boost/asio/post.hpp> <boost/asio/steady_timer.hpp>)
target_link_libraries(troupe_daemon
  PUBLIC troupe_actors
  PRIVATE Boost::url nlohmann_json::nlohmann_json ${PROMETHEUS_CORE} OpenSSL::SSL
          PkgConfig::ENCODERS PkgConfig::SYSTEMD PkgConfig::WEB)
# Beast 1.81 asserts, wrongly, that a split never falls inside the `0\r\n\r\n` of an empty chunked
# body. It parses such a body well, and no peer may be able to stop the daemon.
target_compile_definitions(troupe_daemon PRIVATE BOOST_DISABLE_ASSERTS)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS debug/flame_graph.html)
file(READ debug/flame_graph.html page)
file(CONFIGURE OUTPUT generated/flame_graph_page.hpp @ONLY
  CONTENT "inline constexpr auto flame_graph_page = R\"page(@page@)page\";\n")
set_source_files_properties(debug/profile_formats.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

if(PHP_CONFIG)
  # These are optimised too, slow as CLI11 makes that: the linker keeps their copy of each inline
  # function, such as std::string's, for the whole program.
  add_executable(troupe ${program_sources})
  compile_by_folder(troupe ${program_sources})
  target_link_libraries(troupe PRIVATE troupe_daemon troupe_php_bridge CLI11::CLI11)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS cli/build_extension.sh)
  file(READ cli/build_extension.sh script)
  file(CONFIGURE OUTPUT generated/build_extension_script.hpp @ONLY
    CONTENT "inline constexpr auto build_extension_script = R\"script(@script@)script\";\n")
  set_source_files_properties(cli/php_commands.cpp PROPERTIES
    INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)
  # PHP and its extensions look symbols up in the program that embeds them.
  set_target_properties(troupe PROPERTIES ENABLE_EXPORTS ON)
endif()
