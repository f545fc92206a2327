#include "actors/tasks/task_pool.hpp"
#include "actors/workers/running_job.hpp"
#include "php_bridge/engine/objects.hpp"
#include "php_bridge/fibers/background_context.hpp"
#include "php_bridge/roles/engine_request.hpp"
#include "php_bridge/roles/roles.hpp"
#include "php_bridge/roles/xdebug_request.hpp"
#include "php_bridge/tracing/tracing.hpp"
#include "php_bridge/transfer/calls.hpp"
#include "php_bridge/transfer/failures.hpp"
#include "php_bridge/transfer/values.hpp"

namespace troupe::php {
namespace {

class task_context final : public background_context {
public:
  task_context(worker& home, std::shared_ptr<job> given)
      : background_context{home}, task_{std::static_pointer_cast<task>(std::move(given))} {}

  // The slot comes back only now, so the limits hold for the stack and state too.
  ~task_context() override {
    home().end_job();
    if (outcome_)
      task_->settle(std::move(*outcome_));
    else if (clashed_)
      task_->give_back();
  }

  std::string_view logged_request_id() noexcept override { return task_->request_id(); }

private:
  std::optional<activity> describe() override {
    auto doing = background_context::describe();
    if (doing)
      doing->task = task_.get();
    return doing;
  }

  void work() override {
    if (!task_->begin(*this))
      return;
    if (const auto& parent = task_->call().trace)
      begin_own_span(*this, parent, "task");
    step([this] {
      xdebug_request::begin();
      if (contained([this] { call(); }) && EG(exception))
        std::ignore = contained([this] { take_exception(); });
    });
    xdebug_request::end();
    if (!clashed_)
      conclude();
    else if (spans)
      spans->change_own([](tracing::span& own) { own.is_recorded = false; });
  }

  void call() {
    auto unpacked = unpack_call(task_->call());
    if (!unpacked) {
      clashed_ = true;
      return home().retire(retirement::clash);
    }
    if (spans)
      note_own_code(*this, *unpacked->closure.get());
    auto& [closure, positional, named] = *unpacked;
    const auto result = call_closure(closure, {positional.data(), positional.size()}, named);
    check_exception();
    if (ZEND_HAS_OOM())
      return;

    task_outcome returned{.what = task_outcome::kind::returned};
    if (const auto refused = encode(*result.get(), returned.result))
      raise(zend_ce_type_error,
            "The task's result cannot cross threads: it holds " + refused->describe());
    outcome_ = std::move(returned);
  }

  void take_exception() {
    if (is_exit(EG(exception)))
      return;
    owned thrown;
    ZVAL_OBJ(thrown.get(), std::exchange(EG(exception), nullptr));
    note_own_failure(*this, *Z_OBJ_P(thrown.get()));
    fail(describe_exception(*Z_OBJ_P(thrown.get())));
  }

  void conclude() {
    if (died_of_fatal_error())
      fail(describe_fatal_error());
    else if (interrupted_by != interruption::none)
      outcome_.emplace();
    else if (!outcome_)
      fail({"exit", "The task called exit()", EG(exit_status)});
  }

  void fail(task_failure failure) {
    outcome_ = {.what = task_outcome::kind::failed,
                .failure = std::make_shared<task_failure>(std::move(failure))};
  }

  void reject() override { fail({"Error", "There is no memory for the task's stack"}); }

  void on_deadline_near() override { task_->recycle_owner(); }

  std::shared_ptr<task> task_;
  running_job running_{*task_};
  std::optional<task_outcome> outcome_;
  bool clashed_ = false;
};

} // namespace

void run_tasks(worker& self) {
  context between_tasks{self};
  const context::entered now{between_tasks};
  const engine_request engine;
  if (!engine.started())
    return self.fail("an extension did not start");
  self.serve(self.common().config.async.max_fibers, [&](std::shared_ptr<job> work) {
    fiber_context::launch(std::make_unique<task_context>(self, std::move(work)));
    // One task is often followed by the next.
    self.events().expect_message();
  });
}

} // namespace troupe::php
