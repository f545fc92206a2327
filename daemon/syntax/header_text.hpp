/// Reading and writing the values of headers.
/// Thread: any.
#pragma once

#include "actors/requests/exchange.hpp"

#include <ctime>
#include <optional>
#include <string>
#include <string_view>

namespace troupe {

/// Every header of that name, joined with commas.
[[nodiscard]] std::string header_value(const http_request& request, std::string_view name);

[[nodiscard]] bool has_header(const response_head& head, std::string_view name);

/// Of a `Name: value` line.
[[nodiscard]] bool is_named(std::string_view line, std::string_view name);
[[nodiscard]] std::string_view value_of(std::string_view line);

void remove_header(response_head& head, std::string_view name);

/// Whether a list with commas has the token, in any letter case.
[[nodiscard]] bool has_token(std::string_view list, std::string_view token);

/// Each takes an item off a list, and returns it without the white space around it.
std::string_view take_first(std::string_view& list, char separator);
std::string_view take_last(std::string_view& list, char separator = ',');

/// As `Sun, 06 Nov 1994 08:49:37 GMT`, which is also the only form that is parsed.
[[nodiscard]] std::string format_http_date(std::time_t time);
[[nodiscard]] std::optional<std::time_t> parse_http_date(std::string_view text);

} // namespace troupe
