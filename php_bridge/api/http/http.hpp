/// The request as an object, and the functions that finish or stream a response.
#pragma once

namespace troupe::php {

void register_http_request_api();
void register_response_api();

} // namespace troupe::php
