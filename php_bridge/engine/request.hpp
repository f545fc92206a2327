/// An HTTP request as the SAPI sees it: the body to read, and the response that is being made.
/// Thread: the PHP thread that serves it.
/// Lifetime: its end answers the client, if nothing has yet.
#pragma once

#include "actors/workers/exchange.hpp"
#include "actors/workers/strand.hpp"

#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace troupe::php {

class request {
public:
  request(std::shared_ptr<job> work, const worker& home);
  request(const request&) = delete;
  request& operator=(const request&) = delete;
  ~request() { finish(); }

  [[nodiscard]] const http_request& input() const noexcept { return exchange_->request; }

  /// Fills the SAPI's record, ahead of `sapi_activate`.
  void introduce();

  /// What `sapi_activate` would overwrite, or needs a heap for.
  void activate();

  [[nodiscard]] char* cookies() noexcept { return cookies_.empty() ? nullptr : cookies_.data(); }
  std::size_t read_body(std::span<char> into);

  /// Takes the status and headers from the SAPI's record.
  void commit_head();
  void write(std::string_view output);

  /// Sets the status for a fatal error, or for the interruption behind it, unless the headers
  /// have been sent.
  void fail(interruption cause);

  /// Sends the response. Later output is dropped.
  void finish();

  void refuse(refusal reason);

private:
  std::shared_ptr<exchange> exchange_;
  std::string cookies_;
  const char* authorization_ = nullptr;
  std::size_t body_read_ = 0;
  /// Stays 500 if PHP never gets as far as its headers.
  response_head head_{.status = 500, .reason = {}, .headers = {}};
  spool body_;
  bool finished_ = false;
};

} // namespace troupe::php
