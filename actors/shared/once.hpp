/// A cell that is filled one time. Those who would fill it with a factory wait for its lock.
/// Thread: any.
#pragma once

#include "actors/shared/entry.hpp"
#include "actors/shared/fiber_lock.hpp"

#include <mutex>

namespace troupe::shared {

class once final : public entry {
public:
  /// Mostly its actor.
  static constexpr std::size_t own_bytes = 2048;

  /// `ready` and `poisoned` are final.
  enum class status : std::uint8_t { uninitialized, pending, ready, poisoned };
  enum class failure_mode : bool { reset, poison };

  struct failure {
    std::string description{};
    std::int64_t code = 0;
  };

  once(const std::shared_ptr<account>& holdings, failure_mode on_failure)
      : entry{entry_type::once, holdings}, holdings_{*holdings}, lock_{holdings}, on_failure_{
                                                                                      on_failure} {}

  [[nodiscard]] const fiber_lock& lock() const noexcept { return lock_; }
  [[nodiscard]] status state() const noexcept { return state_; }

  /// Only once it is `ready`.
  [[nodiscard]] const value& read() noexcept {
    count_op();
    return content_;
  }

  /// Only once it is `poisoned`.
  [[nodiscard]] const failure& poison() const noexcept { return poison_; }

  /// False unless its state was `expected`: `pending` for the one who began, or `uninitialized`.
  [[nodiscard]] or_refusal<bool> fill(status expected, value content);

  /// The rest are for the lock's holder. After true, it is `pending` until `fill` or `fail`.
  [[nodiscard]] bool begin();
  void fail(failure cause);
  /// Empties it if it is still `pending`, and releases the lock.
  void leave();

  [[nodiscard]] report describe() const override;
  [[nodiscard]] sample peek(std::size_t most_items) const override;

private:
  account& holdings_;
  fiber_lock lock_;
  failure_mode on_failure_;
  /// Guards the moves from `uninitialized`.
  std::mutex changing_;
  std::atomic<status> state_ = status::uninitialized;
  value content_;
  failure poison_;
};

} // namespace troupe::shared
