/// A body that is compressed a slice at a time, so that neither memory nor the wait of the
/// thread's other clients grows with its size.
/// Thread: the connection's.
#pragma once

#include "actors/requests/exchange.hpp"
#include "daemon/compression/encoder.hpp"
#include "daemon/net/payload.hpp"

#include <cstddef>
#include <memory>
#include <optional>
#include <string_view>

namespace troupe {

class compressed_body {
public:
  static constexpr std::size_t slice_bytes = std::size_t{64} << 10U;

  /// Each holds an encoder for as long as its client takes, so a thread has only so many.
  [[nodiscard]] static bool has_room() noexcept;

  compressed_body(std::string_view coding, payload original);
  compressed_body(const compressed_body&) = delete;
  compressed_body& operator=(const compressed_body&) = delete;
  ~compressed_body();

  /// What the next slice yields, which may be empty. Nothing means that it could not be read.
  [[nodiscard]] std::optional<payload> next();

  [[nodiscard]] bool finished() const noexcept { return used_ == original_.size(); }
  [[nodiscard]] payload take_original() noexcept { return std::move(original_); }

private:
  std::unique_ptr<encoder> encoder_;
  payload original_;
  std::size_t used_ = 0;
};

/// Compresses a whole answer, if that is called for, and amends its head. A small `body` is
/// replaced. A large one is moved into the result, and goes out as a stream.
[[nodiscard]] std::unique_ptr<compressed_body> compress(std::span<const std::string> offered,
                                                        const http_request& request,
                                                        response_head& head, payload& body);

} // namespace troupe
