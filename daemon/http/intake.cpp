#include "daemon/http/intake.hpp"

#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/authority.hpp"

#include <spdlog/spdlog.h>

#include <cerrno>
#include <random>
#include <system_error>

namespace troupe::intake {
namespace {

std::string new_request_id() {
  constexpr std::size_t length = 20;
  constexpr std::size_t digits_per_draw = 10;
  constexpr std::string_view digits = "0123456789abcdef";
  thread_local auto random = [] {
    std::random_device entropy;
    std::seed_seq seed{entropy(), entropy(), entropy(), entropy()};
    return std::mt19937_64{seed};
  }();

  std::string id(length, '0');
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < length; ++i) {
    bits = i % digits_per_draw == 0 ? random() : bits / digits.size();
    id[i] = digits[bits % digits.size()];
  }
  return id;
}

bool is_request_id(std::string_view text) {
  constexpr std::size_t longest = 64;
  return !text.empty() && text.size() <= longest && ascii::is_word(text, "._-");
}

} // namespace

void begin(http_request& request, const client_link& from) {
  constexpr std::size_t usual_header_count = 12;
  request.id = new_request_id();
  request.headers.reserve(usual_header_count);
  request.received_at = std::chrono::system_clock::now();
  request.server_address = from.client.local_address;
  request.remote_address = from.client.remote_address;
  request.remote_port = from.client.remote_port;
  if (from.wire.secure()) {
    request.secure = true;
    request.port = 443;
  }
}

int name_host(http_request& request, std::string_view text) {
  const auto named = parse_authority(text);
  if (!named)
    return 400;
  if (request.host.empty()) {
    request.host = named->host;
    std::ranges::transform(request.host, request.host.begin(), ascii::to_lower);
    request.port = named->port.value_or(request.port);
  }
  return 0;
}

void add_target(http_request& request, std::string_view path_and_query) {
  request.uri += path_and_query;
  if (const auto mark = path_and_query.find('?'); mark != std::string_view::npos)
    request.query = path_and_query.substr(mark + 1);
}

void add_header(http_request& request, std::string_view name, std::string_view value) {
  request.headers.push_back({std::string{name}, std::string{value}});
  if (ascii::equal_ignoring_case(name, "X-Request-ID") && is_request_id(value))
    request.id = value;
}

int add_body(http_request& request, std::string_view bytes, const http_settings& limits) {
  if (request.body.size() + bytes.size() > limits.max_body_bytes)
    return 413;
  if (request.body.append(bytes))
    return 0;
  spdlog::error("request {}: cannot keep its body in a temporary file: {}", request.id,
                std::generic_category().message(errno));
  return 500;
}

} // namespace troupe::intake
