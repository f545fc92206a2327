/// A value behind a lock. A write replaces the whole value, so a holder that dies leaves the last
/// one intact.
/// Thread: any.
#pragma once

#include "actors/shared/entry.hpp"
#include "actors/shared/fiber_lock.hpp"

#include <mutex>

namespace troupe::shared {

class mutex final : public entry {
public:
  /// Mostly its actor.
  static constexpr std::size_t own_bytes = 2048;

  explicit mutex(const std::shared_ptr<account>& holdings)
      : entry{entry_type::mutex, holdings}, holdings_{*holdings}, lock_{holdings} {}

  [[nodiscard]] const fiber_lock& lock() const noexcept { return lock_; }

  /// These two are for the lock's holder.
  [[nodiscard]] std::shared_ptr<const value> read();
  [[nodiscard]] std::optional<refusal> write(value next);

  [[nodiscard]] report describe() const override;
  [[nodiscard]] sample peek(std::size_t most_items) const override;

private:
  account& holdings_;
  fiber_lock lock_;
  /// Only keeps `peek` from a write.
  mutable std::mutex swapping_;
  std::shared_ptr<const value> content_;
};

} // namespace troupe::shared
