#include "php_bridge/hooks/library_call.hpp"

#include "actors/workers/worker.hpp"
#include "php_bridge/engine/context.hpp"

#include <cerrno>
#include <map>

namespace troupe::php {
namespace {

thread_local std::map<library_call::place, library_call*> calls;

constexpr auto time_to_cancel = 1s;

int blocking_poll(std::span<pollfd> wanted, int milliseconds) noexcept {
  const timespec span{milliseconds / 1000, milliseconds % 1000 * 1'000'000L};
  return ppoll(wanted.data(), wanted.size(), milliseconds < 0 ? nullptr : &span, nullptr);
}

} // namespace

library_call::library_call(hook category)
    : place_{context::current(), EG(current_execute_data)}, suspends_{is_hooked(category)} {
  calls.emplace(place_, this);
}

library_call::~library_call() {
  if (const auto found = calls.find(place_); found != calls.end() && found->second == this)
    calls.erase(found);
}

library_call* library_call::current() noexcept {
  const auto* running = context::current();
  if (!running)
    return nullptr;
  const auto found = calls.find({running, EG(current_execute_data)});
  return found == calls.end() ? nullptr : found->second;
}

int library_call::poll(std::span<pollfd> wanted, int milliseconds) noexcept {
  if (milliseconds == 0 || (!suspends_ && !cancel_))
    return blocking_poll(wanted, milliseconds);
  const auto deadline =
      milliseconds < 0 ? never : deadline_after(std::chrono::milliseconds{milliseconds});
  if (suspends_)
    return wait(wanted, deadline);
  // Most replies come sooner than an interruption needs to be seen.
  if (const int ready = blocking_poll(wanted, milliseconds < 0 ? 50 : std::min(milliseconds, 50)))
    return ready;
  const thread_hold alone;
  return wait(wanted, deadline);
}

int library_call::wait(std::span<pollfd> wanted, instant deadline) noexcept {
  // A transfer whose data is always ready never suspends, and must still see its time limit.
  auto& running = *context::current();
  if (zend_atomic_bool_load_ex(&EG(vm_interrupt)))
    running.home().events().poll();

  int ready = -1;
  if (running.is_interrupted())
    errno = ECANCELED;
  else
    ready = suspending_poll(wanted, deadline);
  if (ready < 0 && running.is_interrupted() && cancel_)
    ready = wait_for_cancellation(wanted);
  was_cut_short_ |= ready < 0;
  return ready;
}

int library_call::wait_for_cancellation(std::span<pollfd> wanted) noexcept {
  auto& running = *context::current();
  const auto put_off = running.take_interruption();
  if (cancelled_by_ == never) {
    cancelled_by_ = deadline_after(time_to_cancel);
    if (!cancel_(cancelled_by_))
      cancelled_by_ = {};
  }
  const bool has_time = deadline_clock::now() < cancelled_by_;
  const int ready = has_time ? suspending_poll(wanted, cancelled_by_) : 0;
  running.interrupt(put_off);
  errno = ECANCELED;
  return ready > 0 ? ready : -1;
}

bool is_awaiting_notification() noexcept {
  const auto* frame = context::current() ? EG(current_execute_data) : nullptr;
  if (!frame || !frame->func || frame->func->type != ZEND_INTERNAL_FUNCTION ||
      !frame->func->common.function_name)
    return false;
  const auto name = view(frame->func->common.function_name);
  return name == "getNotify" || name == "pgsqlGetNotify";
}

} // namespace troupe::php
