/// A stream socket that carries frames, each with its length first. It never blocks.
/// Thread: one, whose loop it wakes.
#pragma once

#include "actors/core/descriptor.hpp"
#include "actors/core/descriptor_set.hpp"

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::renewal {

class frame_socket final : private listener {
public:
  explicit frame_socket(descriptor socket) noexcept : socket_{std::move(socket)} {}

  /// It goes out with `flush`.
  void send(std::string_view frame);

  /// Calls `handle` for each frame that has come. False once the other side has gone.
  [[nodiscard]] bool receive(const std::function<void(std::string_view)>& handle);

  /// Writes what the socket takes, and has the loop woken when there is more to do.
  void flush();
  [[nodiscard]] bool is_flushed() const noexcept { return output_.empty(); }

private:
  void wake() noexcept override {}

  descriptor socket_;
  std::string input_;
  std::string output_;
  std::size_t written_ = 0;
  pollfd wanted_{};
  std::optional<descriptor_set::waiter> waiting_;
};

} // namespace troupe::renewal
