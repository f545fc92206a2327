#include "php_bridge/api/executors/work.hpp"

#include "actors/executors/fiber_budget.hpp"
#include "php_bridge/api/async/async.hpp"
#include "php_bridge/engine/objects.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/fibers/background_context.hpp"
#include "php_bridge/hooks/transactions.hpp"
#include "php_bridge/tracing/tracing.hpp"
#include "php_bridge/transfer/calls.hpp"
#include "php_bridge/transfer/failures.hpp"

namespace troupe::php {
namespace {

/// What a family gets however short the process is, so that another's tasks cannot stop its own.
constexpr std::size_t assured_fibers = 8;

thread_local std::size_t runners = 0;

} // namespace

struct work::fiber_queue {
  std::size_t running = 0;
  std::list<std::shared_ptr<work>> waiting;

  [[nodiscard]] bool has_room() const {
    return running < assured_fibers || fiber_budget::has_room();
  }
};

thread_local std::unordered_map<const family*, work::fiber_queue> work::fiber_queues_;

class work::runner final : public background_context {
public:
  runner(worker& home, std::shared_ptr<php::work> given)
      : background_context{home}, job_{std::move(given)} {
    join(job_->family_);
    executor_tasks = 1;
    home.begin_side_job();
    fiber_budget::take();
    ++queue_.running;
    ++runners;
  }

  ~runner() override {
    --runners;
    fiber_budget::give_back();
    pass_fiber_on(queue_, own_family().get());
    home().end_side_job();
  }

private:
  void work() override {
    const bool is_ours = !job_->has_begun_;
    job_->hold_slot(*this);
    attempt([this] { job_->perform(); });
    if (is_ours && !job_->is_settled_)
      attempt([this] { conclude(); });
    finish();
  }

  /// It has neither returned nor thrown.
  void conclude() {
    if (died_of_fatal_error())
      job_->fail(new_exception(zend_ce_error, describe_fatal_error().message));
    else if (interrupted_by == interruption::none && job_->is_wanted())
      job_->fail(new_exception(zend_ce_error, "The task called exit()"));
    else
      job_->settle(future::phase::cancelled);
  }

  void reject() override {
    // A callback of the future must not wait here, outside any fiber.
    const thread_hold alone;
    attempt([this] {
      job_->fail(new_exception(zend_ce_error, "There is no memory for the task's stack"));
    });
    finish();
  }

  // What the call captured ends here, while its destructors still have a fiber to run on.
  void finish() {
    job_->running_on_ = nullptr;
    job_->give_slot_back(*this);
    attempt([this] { job_.reset(); });
  }

  void attempt(auto body) {
    step([&] { std::ignore = contained(body); });
  }

  std::shared_ptr<php::work> job_;
  fiber_queue& queue_ = fiber_queues_[job_->family_.get()];
};

work::work(const zval* owner, call what, const owned& result)
    : owner_{*owner}, what_{std::move(what)}, result_{*result.get()},
      family_{static_cast<context&>(this_coroutine()).own_family()},
      trace_{context::current()->place_in_trace()} {
  if (!Z_ISUNDEF_P(result_.get()))
    future::of(result_.get()).source = this;
}

work::~work() {
  if (!Z_ISUNDEF_P(result_.get()))
    future::of(result_.get()).source = nullptr;
}

std::size_t work::running() noexcept {
  return runners;
}

void work::start() {
  const auto queue = fiber_queues_.find(family_.get());
  if (owner().how == executor::style::threads || queue == fiber_queues_.end() ||
      (queue->second.waiting.empty() && queue->second.has_room()))
    return give_fiber();
  auto& waiting = queue->second.waiting;
  in_fiber_queue_ = waiting.insert(waiting.end(), shared_from_this());
}

void work::pass_fiber_on(fiber_queue& queue, const family* owners) {
  --queue.running;
  while (!queue.waiting.empty() && queue.has_room())
    queue.waiting.front()->give_fiber();
  // An idle queue is as good as none, and the last one saves the next task an allocation.
  if (queue.running == 0 && fiber_queues_.size() > 1)
    fiber_queues_.erase(owners);
}

void work::give_fiber() {
  auto made = std::make_unique<runner>(this_worker(), shared_from_this());
  if (in_fiber_queue_)
    fiber_queues_.at(family_.get()).waiting.erase(*std::exchange(in_fiber_queue_, std::nullopt));
  if (owner().how == executor::style::threads) {
    std::vector<zval> in_order;
    auto named = owned::array();
    if (Z_TYPE_P(what_.arguments.get()) == IS_ARRAY) {
      zend_string* name = nullptr;
      zval* each = nullptr;
      ZEND_HASH_FOREACH_STR_KEY_VAL(Z_ARR_P(what_.arguments.get()), name, each) {
        name ? named.set(view(name), owned{*each}) : in_order.push_back(*each);
      }
      ZEND_HASH_FOREACH_END();
    }
    require_async_pool();
    remote_ = promises::of_this_thread().dispatch(
        *made, pack_call(*what_.closure.get(), in_order, Z_ARR_P(named.get())));
    if (!remote_) {
      owner().limits.count_rejection();
      raise(concurrent_classes.rejected_exception, "Failed to dispatch async task (pool full)");
    }
    std::ignore = owner().limits.try_take();
  }
  running_on_ = made.get();
  fiber_context::schedule(std::move(made));
}

void work::wait_for_slot() {
  in_queue_ = owner().limits.enqueue([self = shared_from_this()] {
    self->in_queue_.reset();
    self->start();
  });
}

void work::defer() {
  in_backlog_ = owner().backlog.insert(owner().backlog.end(), shared_from_this());
  context::current()->when_ended(*this);
}

void work::follow() {
  owner().limits.try_take() ? start() : wait_for_slot();
}

void work::run_here(bool has_slot) {
  const auto keep = shared_from_this();
  auto& running = *context::current();
  if (has_slot)
    hold_slot(running);
  ++running.executor_tasks;
  const bool returned = contained([&] {
    perform();
    end_transactions(running.executor_tasks);
  });
  --running.executor_tasks;
  if (has_slot)
    give_slot_back(running);
  // The caller is being ended, and the task with it.
  if (!is_settled_)
    settle(future::phase::cancelled);
  if (!returned)
    throw bailout{};
  check_exception();
}

void work::demand() {
  if (in_backlog_)
    run_here(false);
  // Those that have the fibers may be the ones that wait for it.
  else if (in_fiber_queue_)
    give_fiber();
}

void work::cancel(bool may_interrupt) {
  const auto keep = shared_from_this();
  if (!running_on_)
    leave_queue();
  else if (may_interrupt)
    running_on_->interrupt(interruption::cancelled);
  else if (remote_)
    promises::of_this_thread().withdraw_if_queued(*remote_);
}

bool work::is_wanted() const noexcept {
  return Z_ISUNDEF_P(result_.get()) || !future::of(result_.get()).is_done();
}

void work::perform() {
  leave_queue();
  // A deferred task may have been asked for while its fiber was about to start.
  if (std::exchange(has_begun_, true) || (!is_wanted() && !remote_))
    return;

  // One that runs on another thread gets its span there.
  const executor_span traced{remote_ ? tracing::trace_context{} : trace_, *what_.closure.get()};
  owned value;
  const bool returned = contained([&] {
    value = remote_ ? await_result(*remote_) : call_closure(what_.closure, {}, what_.arguments);
  });
  owner().limits.count_end();
  if (!returned)
    throw bailout{};

  if (auto thrown = catch_exception(); !Z_ISUNDEF_P(thrown.get())) {
    traced.fail(*Z_OBJ_P(thrown.get()));
    fail(std::move(thrown));
  } else if (!EG(exception) && !ZEND_HAS_OOM()) {
    if (Z_ISREF_P(value.get()))
      zend_unwrap_reference(value.get());
    settle(future::phase::completed, std::move(value));
  }
}

void work::fail(owned thrown) {
  if (Z_ISUNDEF_P(result_.get()))
    prepare_log("an executor's task failed", thrown)();
  else if (is_wanted())
    future::of(result_.get())
        .log_unless_read(prepare_log("a task failed, and nobody read its future", thrown));
  settle(future::phase::failed, std::move(thrown));
}

void work::settle(future::phase how, owned outcome) {
  is_settled_ = true;
  if (!Z_ISUNDEF_P(result_.get()))
    future::of(result_.get()).settle(how, std::move(outcome));
}

void work::leave_queue() {
  unlink();
  if (in_queue_)
    owner().limits.withdraw(*std::exchange(in_queue_, std::nullopt));
  if (in_backlog_)
    owner().backlog.erase(*std::exchange(in_backlog_, std::nullopt));
}

void work::give_slot_back(const context& holder) {
  std::erase(owner().holders, &holder);
  owner().limits.give_back();
}

void work::hold_slot(const context& holder) {
  if (owner().on_reject == reject_policy::caller_runs)
    owner().holders.push_back(&holder);
}

} // namespace troupe::php
