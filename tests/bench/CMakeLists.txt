# For `make bench`.
add_executable(websocket_load EXCLUDE_FROM_ALL websocket_load.cpp)
