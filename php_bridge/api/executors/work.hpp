/// One call that an executor has accepted, from then until its future is settled.
/// Thread: its executor's, inside `native`.
/// Lifetime: shared by whatever will start it. It keeps its executor alive.
#pragma once

#include "actors/tasks/promises.hpp"
#include "php_bridge/api/executors/executor.hpp"
#include "php_bridge/api/executors/future.hpp"
#include "php_bridge/engine/context.hpp"

#include <list>
#include <optional>
#include <unordered_map>

namespace troupe::php {

class work final : public producer, public follow_up, public std::enable_shared_from_this<work> {
public:
  work(const zval* owner, call what, const owned& result);
  work(const work&) = delete;
  work& operator=(const work&) = delete;
  ~work();

  /// It has a slot: it gets a fiber, which starts when the running one waits or ends. While the
  /// process is short of fibers, it waits behind the other tasks of its family. A thread executor's
  /// call is sent off now, and the fiber only awaits it.
  void start();

  void wait_for_slot();
  void defer();

  /// Runs it in the current context. `has_slot` says whether to give one back.
  void run_here(bool has_slot);

  void demand() override;
  void cancel(bool may_interrupt) override;
  [[nodiscard]] const coroutine* running_on() const noexcept override { return running_on_; }

  /// How many of the thread's tasks have a fiber.
  [[nodiscard]] static std::size_t running() noexcept;

private:
  class runner;
  struct fiber_queue;

  /// Of the families that have a task on a fiber.
  static thread_local std::unordered_map<const family*, fiber_queue> fiber_queues_;

  [[nodiscard]] executor& owner() const noexcept { return executor::of(owner_.get()); }
  [[nodiscard]] bool is_wanted() const noexcept;
  void follow() override;
  void give_fiber();
  static void pass_fiber_on(fiber_queue& queue, const family* owners);
  void perform();
  void fail(owned thrown);
  void settle(future::phase how, owned outcome = {});
  void leave_queue();
  void hold_slot(const context& holder);
  void give_slot_back(const context& holder);

  owned owner_;
  call what_;
  owned result_;
  std::shared_ptr<family> family_;
  tracing::trace_context trace_;
  bool has_begun_ = false;
  bool is_settled_ = false;
  std::optional<slots::ticket> in_queue_;
  std::optional<std::list<std::shared_ptr<work>>::iterator> in_backlog_;
  std::optional<std::list<std::shared_ptr<work>>::iterator> in_fiber_queue_;
  std::optional<promise_id> remote_;
  coroutine* running_on_ = nullptr;
};

} // namespace troupe::php
