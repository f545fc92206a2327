/// HTTP/2, as a `protocol`.
#pragma once

#include "daemon/http/protocol.hpp"

namespace troupe {

std::shared_ptr<client_connection> speak_http2(io_thread& home, std::unique_ptr<client_link> link);

} // namespace troupe
