/// Turns a connection's bytes into checked requests, one after another, however they are split.
/// Thread: one at a time.
#pragma once

#include "actors/requests/exchange.hpp"
#include "config/settings.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

namespace troupe {

class request_reader {
public:
  enum class progress : std::uint8_t { in_head, in_body, complete, rejected };

  /// It is called at the end of each head, when the request's site is known.
  using limits_finder = std::function<const http_settings&()>;

  /// `limits` outlives the reader.
  request_reader(const http_settings& limits, limits_finder find_body_limits);
  request_reader(const request_reader&) = delete;
  request_reader& operator=(const request_reader&) = delete;
  ~request_reader();

  /// Starts on the next request. `into` outlives the calls to `read`.
  void begin(http_request& into);

  /// Removes from `input` what it has used. The caller offers the rest again, with what follows.
  [[nodiscard]] progress read(std::string_view& input);

  /// The status that a rejected request has earned.
  [[nodiscard]] int rejection() const noexcept;

  /// Once the head is read: whether the client waits for `100 Continue`.
  [[nodiscard]] bool expects_continue() const noexcept;

  /// Once the head is read: whether the client wants to keep the connection.
  [[nodiscard]] bool keep_alive() const;

private:
  class parser;
  struct slot;

  const http_settings& limits_;
  limits_finder find_body_limits_;
  std::unique_ptr<slot> slot_;
};

} // namespace troupe
