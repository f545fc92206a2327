#include "php_bridge/request/request.hpp"

#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/engine/zend.hpp"
#include "php_bridge/ini/user_ini.hpp"
#include "php_bridge/request/server_variables.hpp"

#include <php_main.h>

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

} // namespace

request::request(std::shared_ptr<job> work, const worker& home)
    : exchange_{std::static_pointer_cast<exchange>(std::move(work))}, output_{*exchange_, home} {}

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
  if (this_worker().is_classic())
    apply_directory_ini(input());
  if (authorization_)
    php_handle_auth_data(authorization_);
}

void request::deactivate() {
  if (variables_)
    zend_array_destroy(std::exchange(variables_, nullptr));
}

HashTable& request::variables() {
  if (!variables_) {
    variables_ = zend_new_array(32);
    add_request_variables(variables_, input());
  }
  return *variables_;
}

std::size_t request::read_body(std::span<char> into) {
  const auto count = input().body.read(body_read_, into);
  body_read_ += count;
  return count;
}

request* current_request() noexcept {
  return context::current() ? context::current()->http() : nullptr;
}

} // namespace troupe::php
