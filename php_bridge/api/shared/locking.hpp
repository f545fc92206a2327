/// What Mutex, Once and Pool have in common: they run a callback while they hold something.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "actors/shared/fiber_lock.hpp"
#include "php_bridge/api/shared/shared.hpp"
#include "php_bridge/api/shared/shared_handle.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/context.hpp"

#include <functional>
#include <optional>

namespace troupe::php {

[[nodiscard]] shared::thread_name this_thread_name() noexcept;

[[nodiscard]] shared::coroutine_id this_coroutine_id();

/// A handle of the caller's own on the entry of `self`.
template <class Entry>
[[nodiscard]] std::shared_ptr<Entry> share_entry(zval* self) {
  std::ignore = entry_of(self);
  return std::static_pointer_cast<Entry>(*find_entry(Z_OBJ_P(self)));
}

/// Whether the code that has just returned was stopped by a limit or a shutdown, at a point that it
/// did not choose.
[[nodiscard]] bool was_cut_short() noexcept;

/// Takes the lock, and ends as `taken`; or else `dismissed`, `would_wait` if there is no `until`,
/// or `withdrawn` at that deadline. Raises for a deadlock or an interruption.
[[nodiscard]] shared::fiber_lock::grant take_lock(const shared::fiber_lock& lock,
                                                  std::optional<instant> until);

/// Gives a lock back when it ends, or when the request or task does: a user's Fiber may be left
/// suspended inside the lock, and its stack never unwound.
class held_lock {
public:
  explicit held_lock(std::function<void()> release);

  /// Raises if the lock went with the request that took it.
  void check() const;

  /// For the lock of a Mutex or a Once: writes its contents and gives it back, unless they are
  /// refused.
  [[nodiscard]] std::optional<shared::refusal>
  release_with(const shared::fiber_lock& lock, shared::fiber_lock::contents next) const;

private:
  struct held_release final : held_resource {
    ~held_release() override { abandon(false); }
    void abandon(bool /*after_fatal_error*/) noexcept override {
      if (release)
        std::exchange(release, nullptr)();
    }

    std::function<void()> release;
    on_fault<std::function<void()>> guard{[this] { abandon(true); }};
  };

  std::unique_ptr<held_release> held_ = std::make_unique<held_release>();
};

} // namespace troupe::php
