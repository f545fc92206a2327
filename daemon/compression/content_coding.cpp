#include "daemon/compression/content_coding.hpp"

#include "config/text.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/header_text.hpp"

#include <array>
#include <optional>

namespace troupe {

namespace {

using ascii::equal_ignoring_case;

/// Less than this fits in one packet anyway.
constexpr std::size_t least_bytes = 1024;

constexpr auto other_compressible_types = std::to_array<std::string_view>(
    {"application/json", "application/javascript", "application/x-javascript", "application/xml",
     "application/x-ndjson", "application/wasm", "font/ttf", "font/otf", "image/bmp",
     "image/x-icon", "image/vnd.microsoft.icon"});

/// Every line of that name as one list, in lower case.
std::string field(const response_head& head, std::string_view name) {
  std::string values;
  for (const auto& line : head.headers)
    if (is_named(line, name))
      values.append(values.empty() ? "" : ",").append(value_of(line));
  std::ranges::transform(values, values.begin(), ascii::to_lower);
  return values;
}

/// The `q` that an `Accept-Encoding` gives to exactly this name. One that is no number is 0.
std::optional<double> weight_of(std::string_view accepted, std::string_view name) {
  while (!accepted.empty()) {
    auto parameter = take_first(accepted, ',');
    if (!equal_ignoring_case(take_first(parameter, ';'), name))
      continue;
    if (!equal_ignoring_case(take_first(parameter, '='), "q"))
      return 1;
    double weight = 0;
    std::from_chars(parameter.begin(), parameter.end(), weight);
    return weight;
  }
  return std::nullopt;
}

/// A 304 has no type or size to judge by, but the client's tag shows that its copy was compressed.
void confirm_compressed_copy(const http_request& request, response_head& head) {
  const auto line =
      std::ranges::find_if(head.headers, [](const auto& each) { return is_named(each, "ETag"); });
  if (line == head.headers.end())
    return;
  const auto weak = "W/" + std::string{value_of(*line)};
  if (header_value(request, "If-None-Match").find(weak) == std::string::npos)
    return;
  *line = "ETag: " + weak;
  add_vary(head);
}

} // namespace

bool is_compressible(std::string_view content_type) {
  const auto type = take_first(content_type, ';');
  return (type.starts_with("text/") && type != "text/event-stream") || type.ends_with("+json") ||
         type.ends_with("+xml") || std::ranges::count(other_compressible_types, type) > 0;
}

std::string_view best_coding(std::span<const std::string> offered, std::string_view accepted) {
  const auto others = weight_of(accepted, "*").value_or(0);
  std::string_view best;
  double most = 0;
  for (const auto& coding : offered)
    if (const auto weight = weight_of(accepted, coding).value_or(others); weight > most) {
      best = coding;
      most = weight;
    }
  return weight_of(accepted, "identity").value_or(0) > most ? std::string_view{} : best;
}

void add_vary(response_head& head) {
  const auto named = field(head, "Vary");
  if (!has_token(named, "accept-encoding") && !has_token(named, "*"))
    head.headers.emplace_back("Vary: Accept-Encoding");
}

std::string_view negotiate_coding(std::span<const std::string> offered, const http_request& request,
                                  response_head& head, std::size_t body_size) {
  if (offered.empty())
    return {};
  if (head.status == 304)
    confirm_compressed_copy(request, head);
  if (body_size < least_bytes || head.status == 204 || head.status == 205 || head.status == 304 ||
      !is_compressible(field(head, "Content-Type")) || !field(head, "Content-Encoding").empty() ||
      field(head, "Cache-Control").find("no-transform") != std::string::npos)
    return {};

  add_vary(head);
  if (head.status == 206 || !field(head, "Content-Range").empty())
    return {};
  return best_coding(offered, header_value(request, "Accept-Encoding"));
}

void declare_coding(response_head& head, std::string_view coding) {
  remove_header(head, "Content-Length");
  remove_header(head, "Accept-Ranges");
  for (auto& line : head.headers)
    if (is_named(line, "ETag") && !value_of(line).starts_with("W/"))
      line = "ETag: W/" + std::string{value_of(line)};
  head.headers.push_back("Content-Encoding: " + std::string{coding});
}

} // namespace troupe
