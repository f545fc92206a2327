/// An HTTP request as the SAPI sees it: the body to read, and the response that is being made.
/// Thread: the PHP thread that serves it.
#pragma once

#include "actors/requests/exchange.hpp"
#include "actors/workers/running_job.hpp"
#include "php_bridge/request/response.hpp"
#include "php_bridge/request/uploads.hpp"

#include <memory>
#include <span>
#include <string>
#include <utility>

struct _zend_array; // NOLINT(bugprone-reserved-identifier)

namespace troupe::php {

class request {
public:
  request(std::shared_ptr<job> work, const worker& home);
  request(const request&) = delete;
  request& operator=(const request&) = delete;

  [[nodiscard]] const http_request& input() const noexcept { return exchange_->request; }
  [[nodiscard]] response& output() noexcept { return output_; }
  [[nodiscard]] uploads& uploaded_files() noexcept { return uploads_; }

  /// Fills the SAPI's record, ahead of `sapi_activate`.
  void introduce();

  /// What `sapi_activate` would overwrite, or needs a heap for.
  void activate();

  /// Frees what it has on the engine's heap.
  void deactivate();

  /// What nginx would pass to FPM, where `getenv()` finds it.
  [[nodiscard]] _zend_array& variables();

  [[nodiscard]] char* cookies() noexcept { return cookies_.empty() ? nullptr : cookies_.data(); }
  std::size_t read_body(std::span<char> into);

  /// Moves where `read_body` goes on from, and returns where that was.
  std::size_t seek_body(std::size_t offset) noexcept { return std::exchange(body_read_, offset); }

  /// Tells it from every other request of its thread.
  [[nodiscard]] std::int64_t serial() const noexcept { return serial_; }

private:
  static inline thread_local std::int64_t last_serial_ = 0;

  std::int64_t serial_ = ++last_serial_;
  std::shared_ptr<exchange> exchange_;
  running_job running_{*exchange_};
  uploads uploads_;
  std::string cookies_;
  const char* authorization_ = nullptr;
  std::size_t body_read_ = 0;
  _zend_array* variables_ = nullptr;
  response output_;
};

/// That of the code that is running, if it has one.
[[nodiscard]] request* current_request() noexcept;

} // namespace troupe::php
