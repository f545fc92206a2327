/// A connection until its protocol is known. It reads any PROXY header, shakes hands, and looks at
/// the first bytes. Then it becomes HTTP/1.1 or HTTP/2.
#pragma once

#include "daemon/http/protocol.hpp"
#include "daemon/net/client.hpp"

namespace troupe {

std::shared_ptr<client_connection> open_connection(io_thread& home, accepted_client client);

} // namespace troupe
