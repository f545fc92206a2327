#include "php_bridge/engine/context.hpp"

#include "actors/tracing/open_spans.hpp"
#include "actors/workers/worker.hpp"
#include "php_bridge/engine/backtrace.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/collector.hpp"
#include "php_bridge/engine/interrupts.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <zend_fibers.h>

namespace troupe::php {

worker& this_worker() {
  return this_coroutine().home();
}

coroutine& this_coroutine() {
  if (!context::current())
    raise(zend_ce_error, "This needs a worker, and opcache.preload runs before there is one");
  return *context::current();
}

context::context(worker& home) : coroutine{home} {
  if (running_)
    own_share_.process = running_->share().process;
}

void context::switch_to(context* next) noexcept {
  if (running_)
    running_->set_running(false);
  running_ = next;
  if (running_)
    running_->set_running(true);
  use_process_state(running_ ? &running_->share().process : nullptr);
}

context::~context() {
  while (!holdings_.empty()) {
    auto& left = holdings_.front();
    holdings_.pop_front();
    left.abandon(bailed_out);
  }
}

family::~family() {
  for (const auto& action : at_end)
    action();
}

bool context::is_worker_script() noexcept {
  return !http() && !is_task() && !home().runs_one_script();
}

const std::shared_ptr<family>& context::own_family() {
  if (!family_) {
    const auto id = request_id();
    family_ = std::make_shared<family>();
    family_->request_id = id;
    family_->share = std::move(own_share_);
    if (this == running_)
      use_process_state(&family_->share.process);
    family_->is_lasting = is_worker_script();
  }
  return family_;
}

std::string_view context::request_id() noexcept {
  if (const auto* answered = incoming())
    return answered->id;
  return family_ ? std::string_view{family_->request_id} : "";
}

tracing::trace_context context::place_in_trace() const {
  return spans ? spans->current() : tracing::trace_context{};
}

void context::announce_end() {
  while (!follow_ups_.empty()) {
    auto& next = follow_ups_.front();
    follow_ups_.pop_front();
    next.follow();
  }
}

void context::wake() noexcept {
  if (is_interrupted() && this == running_)
    zend_atomic_bool_store_ex(&EG(vm_interrupt), true);
}

bool context::may_switch(bool in_own_fiber) const noexcept {
  if (holds_thread > 0 || zend_fiber_switch_blocked() || CG(in_compilation))
    return false;
  // The collector calls a fiber's destructors in a fiber of its own.
  return in_own_fiber || !is_collecting();
}

std::string context::describe_position() {
  return incoming()->describe() + ": " +
         describe_frames(this == running_ ? EG(current_execute_data) : paused_at_);
}

std::optional<activity> context::describe() {
  constexpr std::size_t most_frames = 64;
  activity doing{
      .request_id = std::string{logged_request_id()},
      .stack = stack_from(this == running_ ? EG(current_execute_data) : paused_at_, most_frames),
      .is_running = this == running_ && is_between_opcodes()};
  if (const auto* answered = incoming()) {
    doing.kind = is_lasting() ? "socket" : "request";
    doing.request = answered->method + ' ' + std::string{answered->path()};
  } else if (is_task() && executor_tasks > 0) {
    doing.kind = "executor";
  } else if (is_task() || (home().runs_one_script() && !doing.stack.empty())) {
    doing.kind = home().kind() == role::job ? "job" : is_task() ? "task" : name_of(home().kind());
  } else {
    return std::nullopt;
  }
  return doing;
}

void context::pause() {
  paused_at_ = EG(current_execute_data);
  if (may_switch(false))
    coroutine::pause();
  else
    home().events().run_once();
  paused_at_ = nullptr;
}

} // namespace troupe::php
