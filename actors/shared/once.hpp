/// A value that is written one time. Those who would make it with a factory wait for its lock.
/// Thread: any.
#pragma once

#include "actors/shared/locked_entry.hpp"

#include <mutex>

namespace troupe::shared {

class once final : public locked_entry {
public:
  /// `ready` and `poisoned` are final.
  enum class status : std::uint8_t { uninitialized, pending, ready, poisoned };
  enum class failure_mode : bool { reset, poison };

  once(const std::shared_ptr<account>& holdings, failure_mode on_failure)
      : locked_entry{entry_type::once, holdings}, on_failure_{on_failure} {}

  [[nodiscard]] static status status_of(const fiber_lock::condition& seen) noexcept;

  [[nodiscard]] failure_mode on_failure() const noexcept { return on_failure_; }

  /// Its final contents, which then take no message to read. Null until `remember`.
  [[nodiscard]] const fiber_lock::contents* known() const noexcept {
    return is_known_ ? &known_ : nullptr;
  }
  void remember(const fiber_lock::contents& final_contents);

  [[nodiscard]] report describe() const override;

private:
  failure_mode on_failure_;
  std::once_flag remembering_;
  fiber_lock::contents known_;
  std::atomic<bool> is_known_ = false;
};

} // namespace troupe::shared
