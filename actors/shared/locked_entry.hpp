/// What a Mutex and a Once have in common.
/// Thread: any.
#pragma once

#include "actors/shared/entry.hpp"
#include "actors/shared/fiber_lock.hpp"

namespace troupe::shared {

class locked_entry : public entry {
public:
  /// Mostly its actor.
  static constexpr std::size_t own_bytes = 2048;

  [[nodiscard]] const fiber_lock& lock() const noexcept { return lock_; }

  /// For each read or write of its value.
  using entry::count_op;

  [[nodiscard]] sample peek(std::size_t /*most_items*/) const final {
    const auto held = lock_.inspect().now.held;
    return held ? sample{{{.content = *held}}} : sample{};
  }

protected:
  locked_entry(entry_type type, const std::shared_ptr<account>& holdings)
      : entry{type, holdings}, lock_{holdings} {}

private:
  fiber_lock lock_;
};

} // namespace troupe::shared
