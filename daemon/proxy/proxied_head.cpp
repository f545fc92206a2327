#include "daemon/proxy/proxied_head.hpp"

#include "actors/requests/handshake.hpp"
#include "daemon/syntax/header_text.hpp"

#include <algorithm>

namespace troupe {
namespace {

/// Troupe writes these itself, or they would speak for the client with Troupe's voice.
bool is_replaced(std::string name) {
  // Some servers read `X_Forwarded_For` as the other.
  std::ranges::replace(name, '_', '-');
  return has_token("host,content-length,expect,x-request-id,proxy,forwarded,x-forwarded-for,"
                   "x-forwarded-proto,x-forwarded-host,x-forwarded-port,x-real-ip",
                   name);
}

} // namespace

bool is_hop_by_hop(std::string_view name, std::string_view connection) {
  return has_token("connection,keep-alive,proxy-connection,proxy-authenticate,proxy-authorization,"
                   "te,trailer,transfer-encoding,upgrade",
                   name) ||
         has_token(connection, name);
}

std::string format_proxied_head(const http_request& request, std::string_view target) {
  auto text = request.method + ' ';
  // Node takes a backslash for a slash, and so would find dot segments that no rule has seen.
  const auto path = target.substr(0, target.find('?'));
  for (const char each : path)
    text += each == '\\' ? "%5C" : std::string_view{&each, 1};
  text.append(target.substr(path.size())).append(" HTTP/1.1\r\n");
  const auto add = [&text](std::string_view name, std::string_view value) {
    text.append(name).append(": ").append(value).append("\r\n");
  };
  auto host = request.host.empty() ? "localhost" : request.host;
  if (request.port != (request.secure ? 443 : 80))
    host += ':' + std::to_string(request.port);
  add("Host", host);

  // The client's `Connection` is not searched for each header, which could take quadratic time.
  for (const auto& [name, value] : request.headers)
    if (!is_hop_by_hop(name, "") && !is_replaced(name))
      add(name, value);
  add("X-Forwarded-For", request.remote_address);
  add("X-Forwarded-Proto", request.secure ? "https" : "http");
  add("X-Forwarded-Host", host);
  add("X-Request-ID", request.id);
  if (request.body.size() > 0 || (request.method != "GET" && request.method != "HEAD"))
    add("Content-Length", std::to_string(request.body.size()));
  const bool upgrades = asks_for_websocket(request);
  if (upgrades)
    add("Upgrade", "websocket");
  add("Connection", upgrades ? "Upgrade" : "close");
  return text + "\r\n";
}

} // namespace troupe
