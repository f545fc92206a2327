/// Writes to a non-blocking socket, in order, and keeps what the socket cannot take yet.
/// Thread: the connection's.
#pragma once

#include "daemon/net/payload.hpp"
#include "daemon/net/transport.hpp"

#include <cstddef>
#include <cstdint>
#include <list>
#include <string>
#include <string_view>

namespace troupe {

class outbox {
public:
  enum class outcome : std::uint8_t {
    sent,
    /// Call `resume` when the socket is writable.
    waiting,
    failed,
  };

  explicit outbox(transport& to) noexcept : transport_{to} {}

  /// Sends the three parts, with one system call if the body is in memory. `before` is copied
  /// only if it has to wait; `after` must be a constant.
  [[nodiscard]] outcome send(std::string_view before, payload body = {},
                             std::string_view after = {});

  [[nodiscard]] outcome resume();

  [[nodiscard]] bool empty() const noexcept { return waiting_.empty(); }
  void clear() noexcept { waiting_.clear(); }

private:
  struct pending_write {
    std::string before;
    payload body;
    std::string_view after;
    std::size_t sent = 0;
  };

  outcome write(std::string_view before, const payload& body, std::string_view after,
                std::size_t& sent) const;
  outcome write_records(std::string_view before, const payload& body, std::string_view after,
                        std::size_t& sent) const;

  transport& transport_;
  std::list<pending_write> waiting_;
};

} // namespace troupe
