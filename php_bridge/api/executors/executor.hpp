/// What is behind each built-in `ExecutorService` object.
/// Thread: the one that made it, inside `native`.
#pragma once

#include "actors/executors/executor_limits.hpp"
#include "php_bridge/engine/boundary.hpp"

#include <cstdint>
#include <list>
#include <memory>
#include <vector>

namespace troupe::php {

class context;
class work; // NOLINT(*-virtual-class-destructor): it is final

enum class reject_policy : std::uint8_t { abort, caller_runs, discard };

/// A Closure, and an array of its arguments.
struct call {
  owned closure;
  owned arguments{};
};

struct executor {
  enum class style : std::uint8_t {
    fibers,
    /// One at a time: when its result is asked for, or else once its submitter has ended.
    deferred,
    /// On the async workers.
    threads,
  };

  [[nodiscard]] static executor& of(const zval* object) noexcept;

  /// Null unless the object is a built-in executor.
  [[nodiscard]] static executor* in(const zval* object) noexcept;

  /// `result` is the future to settle. With none, a failure is logged.
  static void submit(const zval* self, call what, const owned& result);

  /// Runs the deferred tasks that have not started, in the caller.
  void drain();

  /// Whether nothing runs or is queued by the deadline.
  bool await_idle(instant deadline);

  style how = style::fibers;
  reject_policy on_reject = reject_policy::abort;
  bool is_shut_down = false;
  slots limits;
  std::list<std::shared_ptr<work>> backlog;
  /// Those who have a slot, if the policy needs to know.
  std::vector<const context*> holders;
};

/// The thread's `Executors::common()`.
owned common_executor();

/// Runs the thread's executor tasks to their end. Whatever interrupts the current context ends
/// them too.
void finish_executor_tasks();

/// Whether `finish_executor_tasks` has anything to do.
bool has_executor_tasks() noexcept;

} // namespace troupe::php
