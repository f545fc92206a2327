#include "php_bridge/engine/request.hpp"

#include "actors/workers/worker.hpp"
#include "php_bridge/engine/zend.hpp"

#include <php_main.h>
#include <spdlog/spdlog.h>

#include <system_error>

namespace troupe::php {
namespace {

bool is_named(const http_header& header, std::string_view name) {
  return header.name.size() == name.size() &&
         zend_binary_strcasecmp(header.name.data(), name.size(), name.data(), name.size()) == 0;
}

/// The engine declares these as `char*`, and only reads them.
char* lend(const std::string& text) {
  return const_cast<char*>(text.c_str());
}

/// The words after the code in a line such as `HTTP/1.1 418 Short and stout`.
std::string_view reason_of(std::string_view line) {
  for (int word = 0; word < 2; ++word) {
    const auto next = line.find_first_not_of(' ', line.find(' '));
    line = next == std::string_view::npos ? std::string_view{} : line.substr(next);
  }
  return line;
}

} // namespace

request::request(std::shared_ptr<job> work, const worker& home)
    : exchange_{std::static_pointer_cast<exchange>(std::move(work))},
      body_{home.common().config.http.buffer_bytes} {}

void request::introduce() {
  auto& info = SG(request_info);
  info = {};
  info.request_method = input().method.c_str();
  info.query_string = lend(input().query);
  info.request_uri = lend(input().script_name);
  info.path_translated = lend(input().script_filename);
  info.content_length = static_cast<zend_long>(input().body.size());
  for (const auto& header : input().headers) {
    if (is_named(header, "content-type"))
      info.content_type = header.value.c_str();
    else if (is_named(header, "authorization"))
      authorization_ = header.value.c_str();
    else if (is_named(header, "cookie"))
      cookies_.append(cookies_.empty() ? "" : "; ").append(header.value);
  }
  SG(server_context) = this;
  SG(sapi_headers).http_response_code = 200;
}

void request::activate() {
  SG(request_info).proto_num = input().version == 11 ? 1001 : 1000;
  if (authorization_)
    php_handle_auth_data(authorization_);
}

std::size_t request::read_body(std::span<char> into) {
  const auto count = input().body.read(body_read_, into);
  body_read_ += count;
  return count;
}

void request::commit_head() {
  auto& made = SG(sapi_headers);
  head_.status = made.http_response_code;
  if (made.http_status_line)
    head_.reason = reason_of(made.http_status_line);
  head_.headers.reserve(made.headers.count);
  for (const auto* each = made.headers.head; each; each = each->next) {
    const auto& header = *reinterpret_cast<const sapi_header_struct*>(each->data);
    head_.headers.emplace_back(header.header, header.header_len);
  }
}

void request::write(std::string_view output) {
  if (finished_ || body_.append(output))
    return;
  spdlog::error("request {}: cannot buffer the response: {}", input().id,
                std::generic_category().message(errno));
  head_ = {.status = 503, .reason = {}, .headers = {}};
  body_ = {};
  finish();
}

void request::fail(interruption cause) {
  if (SG(headers_sent))
    return;
  const intptr_t status = cause == interruption::shutdown     ? 503
                          : cause == interruption::time_limit ? 504
                                                              : 500;
  sapi_header_op(SAPI_HEADER_SET_STATUS, reinterpret_cast<void*>(status));
  if (cause == interruption::shutdown)
    sapi_add_header_ex(ZEND_STRL("Retry-After: 5"), true, true);
}

void request::finish() {
  if (!std::exchange(finished_, true))
    exchange_->respond(std::move(head_), std::move(body_));
}

void request::refuse(refusal reason) {
  finished_ = true;
  exchange_->refuse(reason);
}

} // namespace troupe::php
