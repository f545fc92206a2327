#include "php_bridge/engine/context.hpp"

#include "actors/workers/worker.hpp"
#include "php_bridge/engine/backtrace.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/request.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <zend_fibers.h>

namespace troupe::php {

worker& this_worker() {
  return this_strand().home();
}

strand& this_strand() {
  if (!context::current())
    raise(zend_ce_error, "This needs a worker, and opcache.preload runs before there is one");
  return *context::current();
}

context::context(worker& home) : strand{home} {
  if (running_)
    own_share_.process = running_->share().process;
}

void context::switch_to(context* next) noexcept {
  if (running_)
    running_->set_running(false);
  running_ = next;
  if (running_)
    running_->set_running(true);
  apply_umask();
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
  return !http() && !is_task() && home().kind() != role::script;
}

const std::shared_ptr<family>& context::kin() {
  if (!kin_) {
    const auto id = request_id();
    kin_ = std::make_shared<family>();
    kin_->request_id = id;
    kin_->share = std::move(own_share_);
    kin_->is_lasting = is_worker_script();
  }
  return kin_;
}

std::string_view context::request_id() noexcept {
  if (const auto* answering = http())
    return answering->input().id;
  return kin_ ? std::string_view{kin_->request_id} : "";
}

void context::announce_end() {
  while (!sequels_.empty()) {
    auto& next = sequels_.front();
    sequels_.pop_front();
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
  if (in_own_fiber)
    return true;
  zend_gc_status collector;
  zend_gc_get_status(&collector);
  return !collector.active;
}

// A stream may never end by itself.
void context::wind_up() {
  if (auto* answering = http(); answering && answering->output().is_open())
    interrupt(interruption::shutdown);
}

std::string context::whereabouts() {
  return http()->input().describe() + ": " +
         describe_frames(this == running_ ? EG(current_execute_data) : paused_at_);
}

void context::pause() {
  paused_at_ = EG(current_execute_data);
  if (may_switch(false))
    strand::pause();
  else
    home().events().turn();
}

} // namespace troupe::php
