#include "php_bridge/api/executors/executor.hpp"

#include "php_bridge/api/executors/php_heap.hpp"
#include "php_bridge/api/executors/work.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/hooks/transactions.hpp"

#include <spdlog/fmt/fmt.h>

#include <algorithm>

namespace troupe::php {
namespace {

void reject(executor& pool, work& refused, const owned& result) {
  pool.limits.count_rejection();
  switch (pool.on_reject) {
  case reject_policy::abort:
    raise(concurrent_classes.rejected_exception,
          fmt::format("Fixed executor saturated (concurrency={}, queue={}).",
                      pool.limits.concurrency(), pool.limits.queue_capacity()));
  case reject_policy::discard:
    if (!Z_ISUNDEF_P(result.get()))
      future::of(result.get()).cancel(false);
    return;
  case reject_policy::caller_runs:
    // One of the pool's own tasks could be waiting for itself.
    if (std::ranges::count(pool.holders, context::current()) > 0)
      return refused.run_here(false);
    if (pool.limits.wait_and_take(this_coroutine()))
      return refused.run_here(true);
    check_interruption();
  }
}

} // namespace

executor& executor::of(const zval* object) noexcept {
  return object_with<executor>::of(Z_OBJ_P(object));
}

executor* executor::in(const zval* object) noexcept {
  return object_with<executor>::is(Z_OBJ_P(object)) ? &of(object) : nullptr;
}

void executor::submit(const zval* self, call what, const owned& result) {
  auto& pool = of(self);
  if (pool.is_shut_down)
    raise(concurrent_classes.rejected_exception, "Executor has been shut down");

  const auto accepted = std::allocate_shared<work>(php_heap<work>{}, self, std::move(what), result);
  if (pool.how == style::deferred)
    accepted->defer();
  else if (pool.how == style::threads || pool.limits.try_take())
    accepted->start();
  else if (pool.limits.has_room_to_queue())
    accepted->wait_for_slot();
  else
    reject(pool, *accepted, result);
}

void executor::drain() {
  while (!backlog.empty())
    backlog.front()->run_here(false);
}

bool executor::await_idle(instant deadline) {
  drain();
  if (how == style::deferred)
    return true;
  const auto end = limits.wait_until_idle(this_coroutine(), deadline);
  if (end == wait_end::interrupted)
    check_interruption();
  return end == wait_end::ready;
}

bool has_executor_tasks() noexcept {
  return this_worker().has_side_jobs() || context::current()->has_work_for_its_end();
}

void finish_executor_tasks() {
  auto& root = *context::current();
  root.announce_end();
  // A bailout on this stack is not the tasks' doing.
  const bool was_unclean = std::exchange(CG(unclean_shutdown), false);
  root.holds_thread = 0;
  const auto needs_attention = [&] {
    future::end_endless_wait(work::running());
    return !root.home().has_side_jobs() || has_awaited_transactions();
  };
  while (root.home().has_side_jobs()) {
    // The others stay open for now, since a destructor may yet commit them.
    if (root.wait_on_budget(needs_attention) != wait_end::interrupted) {
      std::ignore = contained(end_awaited_transactions);
      continue;
    }
    root.take_interruption();
    root.home().interrupt_others(root);
    root.allow_only(1s);
  }
  CG(unclean_shutdown) = was_unclean;
}

} // namespace troupe::php
