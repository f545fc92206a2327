/// Makes `memory_limit` bound each request and task. A thread has one heap, so whatever the heap
/// gains or loses while a fiber runs is put down to that fiber's account, and the heap's own limit
/// is moved to leave it just what it may still take.
/// Thread: a PHP thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

struct _zend_string; // NOLINT(bugprone-reserved-identifier)

namespace troupe {
class worker;
}

namespace troupe::php {

class memory_account {
public:
  memory_account() = default;
  memory_account(memory_account&&) = delete;
  memory_account& operator=(memory_account&& other) noexcept;
  /// What it still holds is left behind on the thread.
  ~memory_account() { set_held(0); }

  [[nodiscard]] std::size_t held() const noexcept { return held_; }
  void set_held(std::size_t bytes) noexcept;

  /// As `memory_get_peak_usage()` gives it.
  std::size_t peak = 0;

  /// What `ini_set()` has made of `memory_limit`, for all who share the account.
  std::optional<std::int64_t> limit;

private:
  std::size_t held_ = 0;
};

/// Charges the current context for as long as it lives. It does nothing where an engine request
/// has only one HTTP request or script in it.
class metered_run {
public:
  /// `thread_limit` is the `memory_limit` that holds outside any request or task.
  explicit metered_run(std::int64_t thread_limit) noexcept;
  metered_run(const metered_run&) = delete;
  metered_run& operator=(const metered_run&) = delete;
  ~metered_run();
};

/// Takes `memory_limit` over. Call it while the module starts: later, a directive's new handler
/// would reach only the calling thread.
void install_memory_limit();

/// Whether what the running account has would be too much to leave behind.
[[nodiscard]] bool would_leak() noexcept;

/// Retires a worker once what no request or task holds has passed `memory_limit`.
void retire_if_leaking(worker& home);

/// Frames that a fatal error abandons are never freed. This makes room beside them.
void write_off_abandoned_memory() noexcept;

/// The engine's message about an overrun names the heap's limit. This names `memory_limit` in its
/// place, and leaves any other fatal error's as it is. The result lasts as long as the heap.
_zend_string* with_own_memory_limit(_zend_string* message);

} // namespace troupe::php
