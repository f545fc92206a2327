#include "php_bridge/api/shared/locking.hpp"

#include "php_bridge/engine/waiting.hpp"

namespace troupe::php {
namespace {

using shared::fiber_lock;

void check_abandoned_wait() {
  auto& running = *context::current();
  if (!running.is_interrupted())
    return;
  try {
    check_interruption(on_request_end::throw_first);
  } catch (const exception_pending&) {
    if (!running.is_task() || EG(exception)->ce != async_exception)
      throw;
  }
  guarded(zend_clear_exception);
  raise(async_exception, "Async task cancelled: wait abandoned, the request is being ended");
}

} // namespace

shared::thread_name this_thread_name() noexcept {
  const auto& home = this_worker();
  return {name_of(home.kind()), home.index()};
}

shared::coroutine_id this_coroutine_id() {
  return {this_worker().common().shared.server(),
          reinterpret_cast<std::uintptr_t>(&this_coroutine())};
}

bool was_cut_short() noexcept {
  if (ZEND_HAS_OOM())
    return true;
  return EG(exception) && (zend_is_graceful_exit(EG(exception)) ||
                           (zend_is_unwind_exit(EG(exception)) &&
                            context::current()->interrupted_by != interruption::none));
}

fiber_lock::grant take_lock(const fiber_lock& lock, std::optional<instant> until) {
  answer<fiber_lock::grant> pending;
  const auto fiber = reinterpret_cast<std::uintptr_t>(EG(current_fiber_context));
  lock.tell(fiber_lock::acquire{{this_coroutine_id(), fiber, this_thread_name()},
                                until ? shared::wait_mode::blocking : shared::wait_mode::immediate,
                                pending.ask()});
  const auto withdraw = [&] { lock.tell(shared::withdrawal{pending.give_up()}); };
  if (until && !pending.ready()) {
    const on_fault stop_waiting{[&] {
      withdraw();
      if (pending.get_for_lost_thread().end == fiber_lock::status::taken)
        lock.release();
    }};
    const waiting_on shown{
        this_coroutine(), [self = this_coroutine_id(), &entries = this_worker().common().shared] {
          const auto holder = entries.totals().waits.holder_for(self);
          // NOLINTNEXTLINE(performance-no-int-to-ptr)
          return holder && holder->server == self.server
                     ? holder_list{reinterpret_cast<const void*>(holder->address)}
                     : holder_list{};
        }};
    this_coroutine().await(pending, *until, withdraw);
  }
  const auto end = outcome_of(pending).end;
  if (end == fiber_lock::status::reentry)
    raise_in_method(shared_exceptions.deadlock,
                    "reentrant call: this fiber holds the lock already");
  if (end == fiber_lock::status::cycle)
    raise_in_method(shared_exceptions.deadlock,
                    "lock cycle: the holder cannot go on until this fiber does");
  if (end == fiber_lock::status::withdrawn)
    check_abandoned_wait();
  return std::move(pending.get());
}

held_lock::held_lock(std::function<void()> release) {
  held_->release = std::move(release);
  context::current()->hold(*held_);
}

void held_lock::check() const {
  if (!held_->release)
    raise_in_method(shared_exceptions.stale_handle,
                    "the lock was released when the request that took it ended");
}

std::optional<shared::refusal> held_lock::release_with(const fiber_lock& lock,
                                                       fiber_lock::contents next) const {
  auto refused = ask<std::optional<shared::refusal>>(lock, fiber_lock::unlock{std::move(next)});
  if (!refused)
    held_->release = nullptr;
  return refused;
}

} // namespace troupe::php
