/// The parts of `install_hooks`.
#pragma once

namespace troupe::php {

void hook_sleeps();
void hook_sockets();
void hook_stream_select();
void hook_curl();
void hook_curl_cleanup();
void hook_pdo();
void hook_sqlite();
void hook_mysqli();
void hook_redis();
void hook_pgsql();

/// The pgsql extension's part of `leave_connections`.
void forget_default_link();

} // namespace troupe::php
