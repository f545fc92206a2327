/// Writes to a non-blocking socket, in order, and keeps what the socket cannot take yet.
/// Thread: the connection's.
#pragma once

#include "actors/workers/spool.hpp"
#include "daemon/http/handler.hpp"
#include "daemon/http/wire.hpp"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace troupe {

/// Calls its function when it is destroyed, so that no path can forget to, or do it twice.
class receipt {
public:
  receipt() = default;
  explicit receipt(std::function<void()> done) : done_{std::move(done)} {}
  receipt(receipt&& other) noexcept : done_{std::exchange(other.done_, nullptr)} {}
  receipt& operator=(receipt&& other) noexcept {
    done_.swap(other.done_);
    return *this;
  }
  ~receipt() {
    if (done_)
      done_();
  }

private:
  std::function<void()> done_;
};

/// A body, or one chunk of a stream: `file` if that is open, and otherwise `bytes`.
struct payload {
  spool bytes{};
  file_slice file{};
  receipt written{};

  [[nodiscard]] std::size_t size() const noexcept { return file.file ? file.size : bytes.size(); }

  /// Fills `into` from `offset` on. False means that the file has shrunk, or cannot be read.
  [[nodiscard]] bool read(std::size_t offset, std::span<char> into) const;
};

class outbox {
public:
  enum class outcome : std::uint8_t {
    sent,
    /// Call `resume` when the socket is writable.
    waiting,
    failed,
  };

  explicit outbox(wire& to) noexcept : wire_{to} {}

  /// Sends the three parts, with one system call if the body is in memory. `before` is copied
  /// only if it has to wait; `after` must be a constant.
  [[nodiscard]] outcome send(std::string_view before, payload body = {},
                             std::string_view after = {});

  [[nodiscard]] outcome resume();

  [[nodiscard]] bool empty() const noexcept { return waiting_.empty(); }
  void clear() noexcept { waiting_.clear(); }

private:
  struct parcel {
    std::string before;
    payload body;
    std::string_view after;
    std::size_t sent = 0;
  };

  outcome write(std::string_view before, const payload& body, std::string_view after,
                std::size_t& sent) const;
  outcome write_records(std::string_view before, const payload& body, std::string_view after,
                        std::size_t& sent) const;

  wire& wire_;
  std::list<parcel> waiting_;
};

} // namespace troupe
