/// A channel whose items are in this process. It takes memory as it fills, not when it is made.
/// Thread: any.
#pragma once

#include "actors/core/actor.hpp"
#include "actors/shared/channel.hpp"

#include <memory>

namespace troupe::shared {

class local_channel final : public channel {
public:
  /// Mostly its actor.
  static constexpr std::size_t own_bytes = 2048;

  /// `capacity` is at least 1.
  local_channel(const std::shared_ptr<account>& holdings, std::size_t capacity);

  [[nodiscard]] const gauges& readings() const noexcept override { return *readings_; }
  [[nodiscard]] sample peek(std::size_t most_items) const override;
  void deliver(message&& what) override;

private:
  class queue;

  std::shared_ptr<gauges> readings_ = std::make_shared<gauges>();
  actor<queue, message> actor_;
};

} // namespace troupe::shared
