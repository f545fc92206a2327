find_package(doctest REQUIRED)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests main.cpp ${tests})
target_link_libraries(unit_tests PRIVATE troupe_daemon doctest::doctest)
target_compile_definitions(unit_tests PRIVATE TROUPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# What is tested is optimised; the tests themselves only need to compile quickly.
target_compile_options(unit_tests PRIVATE -O0)
target_precompile_headers(unit_tests PRIVATE ${precompiled})

# For `make tsan`. ThreadSanitizer cannot see the atomics inside a library that was built without
# it, so the files of CAF that hand an actor from thread to thread are compiled in.
set(CAF_SOURCE "" CACHE PATH "The source of the installed CAF; with it, actor_tests can be built")
if(CAF_SOURCE)
  set(caf_files scheduled_actor.cpp actor_control_block.cpp ref_counted.cpp)
  list(TRANSFORM caf_files PREPEND ${CAF_SOURCE}/libcaf_core/src/)
  set_source_files_properties(${caf_files} PROPERTIES COMPILE_OPTIONS -w)
  list(FILTER tests INCLUDE REGEX "/tests/unit/actors/")

  add_executable(actor_tests main.cpp ${tests} ${caf_files} $<TARGET_PROPERTY:troupe_actors,SOURCES>)
  target_include_directories(actor_tests PRIVATE $<TARGET_PROPERTY:troupe_actors,INCLUDE_DIRECTORIES>)
  target_link_libraries(actor_tests
    PRIVATE $<TARGET_PROPERTY:troupe_actors,LINK_LIBRARIES> doctest::doctest)
  # The warning is about Asio's fences, which order nothing of ours.
  target_compile_options(actor_tests PRIVATE -O0 -Wno-tsan)
endif()
