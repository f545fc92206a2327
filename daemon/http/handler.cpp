#include "daemon/http/handler.hpp"

#include "daemon/syntax/reason_phrase.hpp"

#include <string>
#include <tuple>
#include <utility>

namespace troupe {

namespace {

spool in_memory(std::string_view text) {
  spool body;
  std::ignore = body.append(text); // Only a spool with a memory limit can fail.
  return body;
}

} // namespace

void http_exchange::respond_text(int status, std::string_view content_type, std::string_view body) {
  respond(
      {.status = status, .reason = {}, .headers = {"Content-Type: " + std::string{content_type}}},
      in_memory(body));
}

void http_exchange::respond_status(int status, std::vector<std::string> headers) {
  has_status_page = true;
  headers.emplace_back("Content-Type: text/plain; charset=utf-8");
  respond({.status = status, .reason = {}, .headers = std::move(headers)},
          in_memory(std::to_string(status) + ' ' + std::string{reason_phrase(status)} + '\n'));
}

} // namespace troupe
