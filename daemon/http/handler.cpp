#include "daemon/http/handler.hpp"

#include "daemon/syntax/reason_phrase.hpp"

#include <string>
#include <tuple>
#include <utility>

namespace troupe {

spool in_memory(std::string_view text) {
  spool body;
  std::ignore = body.append(text); // Only a spool with a memory limit can fail.
  return body;
}

void http_exchange::respond_text(int status, std::string_view content_type, std::string_view body) {
  respond(
      {.status = status, .reason = {}, .headers = {"Content-Type: " + std::string{content_type}}},
      in_memory(body));
}

void http_exchange::follow_topics(std::vector<std::string> names, reply<bool> done) {
  on_io_thread([self = shared_from_this(), names = std::move(names),
                kept = std::make_shared<reply<bool>>(std::move(done))] {
    self->handler->follow_topics(self, names);
    (*kept)(true);
  });
}

void http_exchange::open_socket(socket_options options, reply<std::shared_ptr<web_socket>> opened) {
  on_io_thread([self = shared_from_this(), options = std::move(options),
                kept = std::make_shared<decltype(opened)>(std::move(opened))] {
    if (!self->client_gone)
      self->handler->open_socket(*self, options, std::move(*kept));
  });
}

void http_exchange::upgrade(std::vector<std::string> headers, protocol next) {
  successor = std::move(next);
  send({.what = exchange_event::kind::upgrade,
        .head = {.status = 101, .reason = {}, .headers = std::move(headers)}});
}

exchange_event status_page(int status, std::vector<std::string> headers) {
  headers.emplace_back("Content-Type: text/plain; charset=utf-8");
  return {
      .head = {.status = status, .reason = {}, .headers = std::move(headers)},
      .body = {in_memory(std::to_string(status) + ' ' + std::string{reason_phrase(status)} + '\n')},
      .is_status_page = true};
}

} // namespace troupe
