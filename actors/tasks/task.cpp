#include "actors/tasks/task.hpp"

#include "actors/core/log_fields.hpp"
#include "actors/tasks/task_pool.hpp"
#include "actors/workers/worker.hpp"

#include <spdlog/spdlog.h>

namespace troupe {
namespace {

/// A task that runs on for this long after its cancellation counts as stranded.
constexpr auto time_to_unwind = 1s;

/// About what a task, its promise and a light call take, apart from their values.
constexpr std::size_t bookkeeping_bytes = 1024;
constexpr std::size_t counting_step = 128;

std::size_t size_of(const task_outcome& outcome) noexcept {
  const auto* failure = outcome.failure.get();
  return outcome.result.bytes.size() +
         (failure ? failure->message.size() + failure->trace.size() : 0);
}

} // namespace

void log_unhandled(std::string_view what, const task_failure& failure,
                   std::string_view request_id) {
  const auto fields = log_fields::at(request_id, failure.file, failure.line);
  spdlog::error("{}{}: [{}] {} in {} on line {}",
                request_id.empty() ? "" : fmt::format("request {}: ", request_id), what,
                failure.class_name, failure.message, failure.file, failure.line);
}

task::task(task_pool& tasks, std::unique_ptr<task_call> call, reply<task_outcome> done,
           std::weak_ptr<worker> boot_owner)
    : tasks_{tasks}, call_{std::move(call)}, done_{std::move(done)}, boot_owner_{
                                                                         std::move(boot_owner)} {}

task::~task() {
  recount(0);
  if (failure_ && !observed_)
    log_unhandled("a task failed, and nobody awaited it", *failure_, request_id_);
}

void task::count_in(std::shared_ptr<std::atomic<std::size_t>> total) noexcept {
  total_bytes_ = std::move(total);
  recount(bookkeeping_bytes + (call_ ? call_->bytes : 0));
}

void task::recount(std::size_t bytes) noexcept {
  // In whole steps, so that small values leave the total to the dispatching thread's cache.
  bytes -= bytes % counting_step;
  if (total_bytes_ && bytes != bytes_)
    total_bytes_->fetch_add(bytes - std::exchange(bytes_, bytes), std::memory_order_relaxed);
}

void task::cancel() {
  std::unique_lock lock{mutex_};
  if (settled_ || std::exchange(cancelled_, true))
    return;
  const auto host = host_;
  lock.unlock();

  if (!host)
    return withdraw();

  tell_runner(host, [](coroutine& runner) { runner.interrupt(interruption::cancelled); });
  tasks_.workers().at(deadline_after(time_to_unwind), [weak = weak_from_this()] {
    if (const auto self = weak.lock()) {
      const std::scoped_lock guard{self->mutex_};
      if (!self->settled_)
        self->tasks_.count_stranded();
    }
  });
}

void task::mark_replaced() {
  std::unique_lock lock{mutex_};
  is_replaced_ = true;
  const auto host = host_;
  lock.unlock();
  if (host)
    tell_runner(host, [](coroutine& runner) { runner.mark_replaced(); });
}

// The message names this task, so it cannot hit another that runs there by the time it arrives.
void task::tell_runner(const std::shared_ptr<worker>& host, void (*what)(coroutine&)) {
  host->post_urgent([self = shared_from_this(), host = host.get(), what] {
    const std::scoped_lock guard{self->mutex_};
    if (self->host_.get() == host)
      what(*self->runner_);
  });
}

void task::withdraw() {
  tasks_.workers().jobs().tell(dispatcher::withdraw{shared_from_this()});
}

bool task::begin(coroutine& runner) {
  {
    const std::scoped_lock lock{mutex_};
    if (!cancelled_) {
      host_ = runner.home().shared_from_this();
      runner_ = &runner;
      if (is_replaced_)
        runner.mark_replaced();
      return true;
    }
  }
  settle({});
  return false;
}

void task::give_back() {
  {
    const std::scoped_lock lock{mutex_};
    host_.reset();
  }
  tasks_.workers().jobs().tell(dispatcher::give_back{shared_from_this()});
}

void task::recycle_owner() const {
  if (const auto owner = boot_owner_.lock())
    owner->post_urgent([owner = owner.get()] { owner->retire(retirement::scheduled); });
}

void task::settle(task_outcome outcome) {
  {
    const std::scoped_lock lock{mutex_};
    host_.reset();
    settled_ = true;
  }
  if (call_ && !call_->is_light)
    call_.reset();
  recount(bookkeeping_bytes + size_of(outcome));
  failure_ = outcome.failure;
  // A boot task's promise lasts as long as its worker, which is too long to keep this quiet.
  if (const auto owner = failure_ ? boot_owner_.lock() : nullptr) {
    log_unhandled("a boot task failed", *failure_, request_id_);
    failure_.reset();
    tasks_.count_boot_failure();
    owner->boot_task_died([self = shared_from_this()] { return self->observed_.load(); });
  }
  outcome.rank = tasks_.count_settled(outcome.what);
  done_(std::move(outcome));
}

void task::refuse(refusal reason) noexcept {
  if (reason == refusal::withdrawn || reason == refusal::shutting_down)
    settle({});
  else if (reason == refusal::pool_unavailable)
    settle({.what = task_outcome::kind::failed,
            .failure = std::make_shared<task_failure>(
                task_failure{"Error", "No async worker could start; the log says why"})});
}

void task::lose() noexcept {
  if (!settled_)
    settle({.what = task_outcome::kind::failed,
            .failure = std::make_shared<task_failure>(task_failure{
                "Error", "The task's thread crashed, or was stuck; the log says more"})});
}

} // namespace troupe
