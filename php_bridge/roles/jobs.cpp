#include "php_bridge/api/jobs/jobs.hpp"
#include "actors/workers/running_job.hpp"
#include "actors/workers/worker_pool.hpp"
#include "config/background.hpp"
#include "php_bridge/fibers/background_context.hpp"
#include "php_bridge/hooks/hooks.hpp"
#include "php_bridge/request/log_output.hpp"
#include "php_bridge/roles/bootstrap.hpp"
#include "php_bridge/roles/roles.hpp"
#include "php_bridge/roles/xdebug_request.hpp"
#include "php_bridge/tracing/tracing.hpp"
#include "php_bridge/transfer/failures.hpp"

#include <fmt/core.h>

namespace troupe::php {
namespace {

std::string text_of(const task_failure& failure) {
  return fmt::format(
      "[{}] {}{}{}{}", failure.class_name, failure.message,
      failure.line == 0 ? "" : fmt::format(" in {} on line {}", failure.file, failure.line),
      failure.trace.empty() ? "" : "\n", failure.trace);
}

class job_context final : public background_context {
public:
  job_context(worker& home, std::shared_ptr<job> given)
      : background_context{home}, attempt_{
                                      std::static_pointer_cast<jobs::attempt>(std::move(given))} {}

  // The verdict leaves only now, when what the job left open has been rolled back.
  ~job_context() override {
    // Its last line must not wait for the next job's first.
    log_output::print("\n");
    current_attempt().reset();
    home().end_job();
    home().report_memory(zend_memory_usage(false));
    attempt_->end();
  }

private:
  void work() override {
    const auto& subject = attempt_->subject();
    current_attempt() = attempt_;
    if (home().common().tracer.is_on())
      trace(subject);
    EG(exit_status) = 0;
    if (subject.timeout > 0s)
      set_deadline(deadline_after(subject.timeout));
    step([&] {
      xdebug_request::begin();
      if (contained([&] { call_job(subject); }) && EG(exception))
        std::ignore = contained([this] { take_exception(); });
    });
    xdebug_request::end();

    if (died_of_fatal_error())
      attempt_->fail(text_of(describe_fatal_error()));
    else if (interrupted_by == interruption::time_limit)
      attempt_->fail(fmt::format("it passed its timeout of {} ms", subject.timeout.count()));
    else if (interrupted_by != interruption::none)
      attempt_->decide(jobs::verdict::kind::give_back);
    else if (EG(exit_status) != 0)
      attempt_->fail(fmt::format("it called exit({})", EG(exit_status)));
    set_deadline(never);
  }

  void trace(const jobs::record& subject) {
    begin_own_span(*this, tracing::trace_context::parse(subject.traceparent),
                   "process " + subject.queue, tracing::span_kind::consumer);
    spans->change_own([&](tracing::span& own) {
      describe_job(own, subject, "process");
      own.set("troupe.job.attempt", subject.attempts);
    });
  }

  void take_exception() {
    const auto thrown = catch_exception();
    if (Z_ISUNDEF_P(thrown.get()) || interrupted_by != interruption::none)
      return;
    note_own_failure(*this, *Z_OBJ_P(thrown.get()));
    attempt_->fail(text_of(describe_exception(*Z_OBJ_P(thrown.get()))));
  }

  void reject() override { attempt_->fail("there is no memory for its stack"); }

  std::shared_ptr<jobs::attempt> attempt_;
  running_job running_{*attempt_};
};

/// Every thread of theirs does it, so that each has the classes.
bool find_schedules(const worker& self) {
  const auto& all = self.common().config.schedules;
  for (zend_long entry = 0;
       self.pool().label() == schedules_queue && std::cmp_less(entry, all.size()); ++entry)
    if (const auto& path = all[entry].scan;
        !path.empty() &&
        !call_library(R"(Troupe\Jobs\Internal\Discovery::scan)", path.native(), entry))
      return false;
  return true;
}

} // namespace

void run_jobs(worker& self) {
  const log_output printed{self.common().config.log_prefix() + "queue " + self.pool().label()};
  context between_jobs{self};
  const context::entered now{between_jobs};
  const engine_request engine;
  if (!engine.started())
    return self.fail("an extension did not start");
  if (!run_bootstrap(engine) || !find_schedules(self))
    return self.fail(cause_of_death());
  std::ignore = survives(leave_connections);
  self.serve(1, [&](std::shared_ptr<job> work) {
    fiber_context::launch(std::make_unique<job_context>(self, std::move(work)));
  });
}

} // namespace troupe::php
