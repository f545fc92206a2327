#include "php_bridge/api/executors/future.hpp"

#include "php_bridge/api/executors/work.hpp"
#include "php_bridge/api/shared/shared.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/engine/objects.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/transfer/failures.hpp"

#include <algorithm>
#include <array>

namespace troupe::php {

concurrent_class_table concurrent_classes;

namespace {

/// The list itself would have to count them.
thread_local std::size_t endless_count = 0;

} // namespace

thread_local hooked_list<future::waiter, future::endless_tag> future::endless_waits_;

void future::waiter::list() noexcept {
  endless_waits_.push_back(*this);
  ++endless_count;
}

void future::waiter::unlist() noexcept {
  if (list_hook<endless_tag>& hook = *this; hook.is_linked()) {
    hook.unlink();
    --endless_count;
  }
}

void future::waiter::wake() noexcept {
  unlist();
  who.wake();
}

future::~future() {
  if (log_unread_failure_)
    log_unread_failure_();
}

owned future::make() {
  owned made;
  guarded([&] {
    ZVAL_OBJ(made.get(), object_with<future>::create(concurrent_classes.completable_future));
  });
  return made;
}

future& future::of(const zval* object) noexcept {
  return object_with<future>::of(Z_OBJ_P(object));
}

bool future::settle(phase how, owned outcome) {
  if (is_done())
    return false;
  now_ = how;
  if (how != phase::completed || !drops_value_)
    outcome_ = std::move(outcome);
  source = nullptr;
  for (auto& each : waiters_)
    each.wake();
  for (const auto& each : std::exchange(followers_, {}))
    tell(each);
  return true;
}

bool future::cancel(bool may_interrupt) {
  if (auto* running = std::exchange(source, nullptr))
    running->cancel(may_interrupt);
  return settle(phase::cancelled);
}

void future::drop_value() noexcept {
  drops_value_ = true;
  if (now_ == phase::completed)
    outcome_ = {};
}

owned future::outcome() noexcept {
  log_unread_failure_ = nullptr;
  return owned{Z_ISUNDEF_P(outcome_.get()) ? EG(uninitialized_zval) : *outcome_.get()};
}

void future::demand() {
  if (source)
    source->demand();
  // What a task does meanwhile may shorten the list.
  for (auto left = inputs_.size(); left > 0; left = std::min(left - 1, inputs_.size())) {
    const owned input{*inputs_[left - 1].get()};
    of(input.get()).demand();
  }
}

wait_end future::wait(instant deadline) {
  demand();
  waiter self{this_coroutine()};
  auto& running = *context::current();
  const auto& home = running.home();
  if (deadline == never && !is_done() && !home.is_shared_by_requests())
    self.list();
  waiters_.push_back(self);
  // The request or script itself looks at its condition whenever a task has run.
  const auto is_over = [&] {
    if (!running.is_task())
      end_endless_wait(work::running() + 1);
    return is_done() || self.is_endless;
  };
  const waiting_on shown{running,
                         [this] { return holder_list{source ? source->running_on() : nullptr}; }};
  const auto end = running.wait_for_peer(is_over, deadline);
  self.unlist();
  if (end == wait_end::interrupted)
    check_interruption();
  if (self.is_endless && !is_done())
    raise(shared_exceptions.deadlock,
          "Nobody can complete this future any more: all who could are waiting for futures");
  return end;
}

void future::end_endless_wait(std::size_t coroutines) noexcept {
  if (endless_count == 0 || endless_count < coroutines ||
      std::ranges::any_of(endless_waits_, [](auto& each) { return each.who.is_interrupted(); }))
    return;
  auto& last = endless_waits_.back();
  last.is_endless = true;
  last.wake();
}

void future::when_done(owned follower) {
  if (is_done())
    tell(follower);
  else
    followers_.push_back(std::move(follower));
}

void future::tell(const owned& follower) {
  if (object_with<future>::is(Z_OBJ_P(follower.get())))
    return advance(follower);

  const auto given = outcome();
  std::array arguments{EG(uninitialized_zval), EG(uninitialized_zval)};
  arguments[now_ == phase::failed ? 1 : 0] = *given.get();
  owned result;
  guarded([&] {
    call_user_function(nullptr, nullptr, const_cast<zval*>(follower.get()), result.get(),
                       arguments.size(), arguments.data());
  });
  // It is no business of whoever settled the future, and must not keep the others from running.
  if (const auto thrown = catch_exception(); !Z_ISUNDEF_P(thrown.get()))
    prepare_log("a whenComplete() callback failed", thrown)();
}

void future::gather(const owned& self, std::vector<owned> inputs) {
  std::ranges::reverse(inputs);
  of(self.get()).inputs_ = std::move(inputs);
  advance(self);
}

void future::advance(const owned& self) {
  auto& all = of(self.get());
  for (; !all.is_done() && !all.inputs_.empty(); all.inputs_.pop_back()) {
    auto& next = of(all.inputs_.back().get());
    if (!next.is_done()) {
      next.followers_.emplace_back(*self.get());
      return;
    }
    if (next.now() == phase::failed)
      all.settle(phase::failed, next.outcome());
    else if (next.now() == phase::cancelled)
      all.settle(phase::failed,
                 new_exception(concurrent_classes.cancellation_exception, "Task was cancelled"));
  }
  all.settle(phase::completed);
}

void future::list_for_collector(zend_get_gc_buffer* found) {
  zend_get_gc_buffer_add_zval(found, outcome_.get());
  for (auto& each : followers_)
    zend_get_gc_buffer_add_zval(found, each.get());
  for (auto& each : inputs_)
    zend_get_gc_buffer_add_zval(found, each.get());
}

} // namespace troupe::php
