/// What is behind a `CompletableFuture` object.
/// Thread: the one that made it, inside `native`. Settling runs callbacks, and so PHP code.
#pragma once

#include "actors/workers/coroutine.hpp"
#include "php_bridge/api/executors/php_heap.hpp"
#include "php_bridge/engine/boundary.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace troupe::php {

struct concurrent_class_table {
  zend_class_entry* future;
  zend_class_entry* completable_future;
  zend_class_entry* execution_exception;
  zend_class_entry* timeout_exception;
  zend_class_entry* cancellation_exception;
  zend_class_entry* rejected_exception;
  zend_class_entry* executor_service;
  zend_class_entry* executors;
};
extern concurrent_class_table concurrent_classes;

/// The task that will settle a future.
class producer {
public:
  /// Somebody is about to wait for it. This may run it.
  virtual void demand() = 0;
  virtual void cancel(bool may_interrupt) = 0;
  /// Null until it has begun.
  [[nodiscard]] virtual const coroutine* running_on() const noexcept { return nullptr; }

protected:
  ~producer() = default;
};

class future {
public:
  enum class phase : std::uint8_t { pending, completed, failed, cancelled };

  future() = default;
  future(const future&) = delete;
  future& operator=(const future&) = delete;
  ~future();

  [[nodiscard]] static owned make();
  [[nodiscard]] static future& of(const zval* object) noexcept;

  [[nodiscard]] phase now() const noexcept { return now_; }
  [[nodiscard]] bool is_done() const noexcept { return now_ != phase::pending; }

  /// False if it was done already. `outcome` is the value, or what was thrown.
  bool settle(phase how, owned outcome = {});
  bool cancel(bool may_interrupt);

  /// The value, or what was thrown, which then counts as read.
  [[nodiscard]] owned outcome() noexcept;

  /// Its value will be null, whatever it is completed with.
  void drop_value() noexcept;

  /// `log` is called if the future ends with its failure unread.
  void log_unless_read(std::function<void()> log) { log_unread_failure_ = std::move(log); }

  /// Raises unless it ends as ready or timed out.
  wait_end wait(instant deadline);

  /// A classic request or a script has its thread to itself. If so many of its coroutines are left,
  /// and all wait for futures with no timeout, none can go on: the last to wait is made to raise.
  static void end_endless_wait(std::size_t coroutines) noexcept;

  /// `follower` is a Closure to call, or a future from `gather` to move on.
  void when_done(owned follower);

  /// Makes `self` complete when all of `inputs` have, or fail with the first of them that does not.
  static void gather(const owned& self, std::vector<owned> inputs);

  void list_for_collector(zend_get_gc_buffer* found);

  /// Set while a task has yet to settle it.
  producer* source = nullptr;

private:
  struct endless_tag;

  struct waiter : list_hook<waiter>, list_hook<endless_tag> {
    explicit waiter(coroutine& waiting) noexcept : who{waiting} {}
    waiter(const waiter&) = delete;
    waiter& operator=(const waiter&) = delete;
    ~waiter() { unlist(); }

    /// Into `endless_waits_`, and out.
    void list() noexcept;
    void unlist() noexcept;
    void wake() noexcept;

    coroutine& who;
    bool is_endless = false;
  };

  /// The thread's waits that have no deadline, and whose future is pending.
  static thread_local hooked_list<waiter, endless_tag> endless_waits_;

  void demand();
  void tell(const owned& follower);
  static void advance(const owned& self);

  phase now_ = phase::pending;
  bool drops_value_ = false;
  owned outcome_;
  std::function<void()> log_unread_failure_;
  hooked_list<waiter, waiter> waiters_;
  std::vector<owned, php_heap<owned>> followers_;
  /// Of a future from `gather`: those that it still waits for, the next one last.
  std::vector<owned> inputs_;
};

} // namespace troupe::php
