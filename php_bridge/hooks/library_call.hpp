/// A call into libcurl or libpq. Their blocking functions drive non-blocking sockets, and wait only
/// in poll(). Suspending there leaves timeouts, errors and connection reuse to the library.
/// Thread: a PHP thread that runs a context.
/// Lifetime: the call. PHP code that the library calls back is no part of it.
#pragma once

#include "php_bridge/hooks/hooks.hpp"

#include <functional>
#include <utility>

namespace troupe::php {

class context;

class library_call {
public:
  /// A callback has a frame of its own, which tells its waits from the library's.
  using place = std::pair<const context*, const zend_execute_data*>;

  explicit library_call(hook category);
  library_call(const library_call&) = delete;
  library_call& operator=(const library_call&) = delete;
  ~library_call();

  /// The one that is running, or null.
  [[nodiscard]] static library_call* current() noexcept;

  /// What poll(2) is for the library. An interruption fails it, and stays pending.
  int poll(std::span<pollfd> wanted, int milliseconds) noexcept;

  /// Lets an interruption end the call even where it does not suspend, and end it well. `cancel`
  /// asks the peer to stop, by a deadline. If it returns true, the library gets until then to read
  /// the peer's answer.
  void on_interruption(std::function<bool(instant)> cancel) { cancel_ = std::move(cancel); }

  [[nodiscard]] bool suspends() const noexcept { return suspends_; }

  /// A wait failed, so the library has given up halfway.
  [[nodiscard]] bool was_cut_short() const noexcept { return was_cut_short_; }

private:
  int wait(std::span<pollfd> wanted, instant deadline) noexcept;
  int wait_for_cancellation(std::span<pollfd> wanted) noexcept;

  place place_;
  bool suspends_;
  bool was_cut_short_ = false;
  std::function<bool(instant)> cancel_;
  instant cancelled_by_ = never;
};

/// Whether PDO PostgreSQL's `getNotify()` is running, which polls libpq's socket by itself.
[[nodiscard]] bool is_awaiting_notification() noexcept;

} // namespace troupe::php
