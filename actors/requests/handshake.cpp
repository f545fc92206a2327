#include "actors/requests/handshake.hpp"

#include "config/text.hpp"

#include <algorithm>

namespace troupe {
namespace {

/// Of all the headers of that name, which is in lower case.
std::vector<std::string> items_of(const http_request& request, std::string_view name) {
  std::vector<std::string> items;
  for (const auto& each : request.headers)
    if (each.name.size() == name.size() && lower_case(each.name) == name)
      for (std::string_view rest = each.value; !rest.empty();)
        items.emplace_back(trimmed(take_until(rest, ',')));
  return items;
}

bool lists(const http_request& request, std::string_view name, std::string_view token) {
  return std::ranges::count(items_of(request, name), token, lower_case) > 0;
}

// Behind a proxy that ends TLS and is not trusted, only `Host` says where the client went.
bool is_own_origin(const http_request& request, const std::string& origin) {
  const bool is_secure = origin.starts_with("https://");
  if (!is_secure && (request.secure || !origin.starts_with("http://")))
    return false;
  const auto named = origin.substr(origin.find("://") + 3);
  return lists(request, "host", named) ||
         named == request.host + ':' + std::to_string(request.port) ||
         (named == request.host && request.port == (is_secure ? 443 : 80));
}

} // namespace

bool asks_for_websocket(const http_request& request) {
  return request.version == 11 && request.method == "GET" &&
         lists(request, "upgrade", "websocket") && lists(request, "connection", "upgrade");
}

std::optional<response_head> refuse_handshake(const http_request& request,
                                              std::span<const std::string> origins) {
  constexpr std::size_t key_length = 24;
  if (!asks_for_websocket(request) ||
      items_of(request, "sec-websocket-version") != std::vector<std::string>{"13"})
    return response_head{426, "", {"Upgrade: websocket", "Sec-WebSocket-Version: 13"}};
  if (const auto key = items_of(request, "sec-websocket-key");
      key.size() != 1 || key.front().size() != key_length)
    return response_head{400, "", {}};
  for (const auto& given : items_of(request, "origin"))
    if (const auto origin = lower_case(given); !is_own_origin(request, origin) &&
                                               std::ranges::count(origins, origin) == 0 &&
                                               std::ranges::count(origins, "*") == 0)
      return response_head{403, "", {}};
  return std::nullopt;
}

std::string choose_subprotocol(const http_request& request, std::span<const std::string> offered) {
  const auto found =
      std::ranges::find_first_of(offered, items_of(request, "sec-websocket-protocol"));
  return found == offered.end() ? "" : *found;
}

} // namespace troupe
