/// Decides whether a response is compressed, and how, and keeps its headers true to that.
/// Thread: any.
#pragma once

#include "actors/requests/exchange.hpp"

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace troupe {

/// `content_type` is in lower case.
[[nodiscard]] bool is_compressible(std::string_view content_type);

/// The one of `offered` that an `Accept-Encoding` likes best, or empty for none.
[[nodiscard]] std::string_view best_coding(std::span<const std::string> offered,
                                           std::string_view accepted);

void add_vary(response_head& head);

/// One of `offered`, or empty for none. Adds `Vary` if another client could get another answer.
[[nodiscard]] std::string_view negotiate_coding(std::span<const std::string> offered,
                                                const http_request& request, response_head& head,
                                                std::size_t body_size);

/// Names the coding, and withdraws what held only for the original bytes.
void declare_coding(response_head& head, std::string_view coding);

} // namespace troupe
