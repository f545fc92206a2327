#include "php_bridge/hooks/library_call.hpp"

#include "actors/workers/worker.hpp"
#include "php_bridge/engine/context.hpp"

#include <cerrno>
#include <map>

namespace troupe::php {
namespace {

thread_local std::map<library_call::place, library_call*> calls;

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
  if (!suspends_ || milliseconds == 0) {
    const timespec span{milliseconds / 1000, milliseconds % 1000 * 1'000'000L};
    return ppoll(wanted.data(), wanted.size(), milliseconds < 0 ? nullptr : &span, nullptr);
  }
  // A transfer whose data is always ready never suspends, and must still see its time limit.
  auto& running = *context::current();
  if (zend_atomic_bool_load_ex(&EG(vm_interrupt)))
    running.home().events().poll();

  int ready = -1;
  if (running.is_interrupted())
    errno = ECANCELED;
  else
    ready = suspending_poll(
        wanted, milliseconds < 0 ? never : deadline_after(std::chrono::milliseconds{milliseconds}));
  was_cut_short_ |= ready < 0;
  return ready;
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
