find_package(doctest REQUIRED)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(unit_tests main.cpp ${tests})
target_link_libraries(unit_tests PRIVATE troupe_daemon doctest::doctest)
target_compile_definitions(unit_tests PRIVATE TROUPE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# What is tested is optimised; the tests themselves only need to compile quickly.
target_compile_options(unit_tests PRIVATE -O0)
