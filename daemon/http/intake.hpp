/// Fills an `http_request` in the same way for every protocol. A function that returns a number
/// gives the status that the request has earned, or 0.
#pragma once

#include "actors/requests/exchange.hpp"
#include "config/settings.hpp"
#include "daemon/net/client.hpp"

#include <optional>
#include <string_view>

namespace troupe::intake {

/// Gives it an id, the time and the addresses.
void begin(http_request& request, const client_link& from);

/// The first host that is named stays.
[[nodiscard]] int name_host(http_request& request, std::string_view text);

void add_target(http_request& request, std::string_view path_and_query);
void add_header(http_request& request, std::string_view name, std::string_view value);

[[nodiscard]] int add_body(http_request& request, std::string_view bytes,
                           const http_settings& limits);

} // namespace troupe::intake
