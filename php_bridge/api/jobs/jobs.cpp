#include "php_bridge/api/jobs/jobs.hpp"

#include "actors/jobs/scheduler.hpp"
#include "actors/remote/record.hpp"
#include "actors/workers/running_job.hpp"
#include "config/background.hpp"
#include "config/settings_error.hpp"
#include "config/text.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/object_with.hpp"
#include "php_bridge/engine/objects.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/tracing/tracing.hpp"
#include "php_bridge/transfer/values.hpp"

#include <jobs_arginfo.h>

extern "C" {
#include <spl/spl_exceptions.h>
}

using namespace troupe;
using namespace troupe::jobs;
using namespace troupe::php;

namespace {

zend_class_entry* queue_class = nullptr;
zend_class_entry* job_class = nullptr;

struct job_content {
  /// Null for one that was only listed, which has `listed`.
  std::shared_ptr<attempt> claim;
  record listed;
  /// For one that was taken. Its lease would be renewed for ever, if this thread crashed.
  std::unique_ptr<running_job> guard{};

  [[nodiscard]] const record& subject() const { return claim ? claim->subject() : listed; }
};

job_content& content_of(const zval* job) {
  return object_with<job_content>::of(Z_OBJ_P(job));
}

owned float_of(double number) {
  owned made;
  ZVAL_DOUBLE(made.get(), number);
  return made;
}

owned new_job(job_content content) {
  auto made = new_object(job_class);
  const auto& one = (content_of(made.get()) = std::move(content)).subject();
  owned error;
  ZVAL_NULL(error.get());
  set_property(made, job_class, "id", owned{one.id});
  set_property(made, job_class, "queue", owned{one.queue});
  set_property(made, job_class, "state", owned{state_names[static_cast<std::size_t>(one.state)]});
  set_property(made, job_class, "call", owned{one.call});
  set_property(made, job_class, "attempts", owned{one.attempts});
  set_property(made, job_class, "error", one.error.empty() ? std::move(error) : owned{one.error});
  set_property(made, job_class, "pushedAt",
               float_of(std::chrono::duration<double>{one.pushed_at.time_since_epoch()}.count()));
  return made;
}

consumer& queue_named(std::string_view name) {
  const auto& common = this_worker().common();
  if (auto* found = common.queues.find(name))
    return *found;
  std::vector<std::string> known;
  std::ranges::transform(common.config.queues, std::back_inserter(known), &queue_settings::name);
  raise(queue_exception, "There is no queue " + in_quotes(name) + " (there are " +
                             joined(known, ", ") +
                             "). Declare it under \"queues\" in the settings.");
}

consumer& queue_of(const zval* self) {
  return queue_named(view(Z_STR_P(property(self, "name").get())));
}

/// The store answers within its timeout. A caller that left sooner would not know what was done.
template <class T>
T await(answer<T>& pending) {
  this_coroutine().wait_uninterrupted(pending);
  if (!pending.failure().empty())
    raise(queue_exception, pending.failure());
  return std::move(pending.get());
}

template <class T, class... Arguments>
T ask(auto operation, Arguments&&... arguments) {
  answer<T> pending;
  {
    const vital_section inside;
    std::invoke(operation, this_worker().common().queues.store(),
                std::forward<Arguments>(arguments)..., answering(pending.ask()));
  }
  return await(pending);
}

milliseconds time_in(double seconds, std::uint32_t argument) {
  constexpr double ten_years = 10 * 366 * 86'400.0;
  require(seconds >= 0 && seconds <= ten_years, argument, "must be from 0 seconds to 10 years");
  return std::chrono::ceil<milliseconds>(std::chrono::duration<double>{seconds});
}

record job_for(const consumer& target, std::string call, const zval& arguments) {
  const auto limit = this_worker().common().config.jobs.max_bytes;
  value encoded;
  if (const auto refused = encode(arguments, encoded, limit))
    raise(queue_exception,
          refused->why == value_refusal::kind::too_large
              ? "A job's arguments may take " + std::to_string(limit) + " bytes (jobs.max_bytes)"
              : "A job carries only plain values, and its arguments hold " + refused->describe());
  if (!encoded.handles.empty())
    raise(queue_exception,
          "A job outlives this daemon, so it cannot hold a Shared object; give its Registry key");
  const auto& queue = target.queue();
  return {.queue = queue.name,
          .call = std::move(call),
          .arguments = remote::stored_form(encoded),
          .max_attempts = static_cast<std::int64_t>(queue.attempts),
          .timeout = queue.timeout};
}

job_id push(consumer& target, record made, milliseconds delay) {
  auto& tracer = this_worker().common().tracer;
  const auto parent = context::current()->place_in_trace();
  auto traced = parent ? tracer.begin(parent, "send " + made.queue, tracing::span_kind::producer)
                       : tracing::span{};
  describe_job(traced, made, "send");
  made.traceparent = traced.self.traceparent();
  const auto id = ask<job_id>(&job_store::push, std::move(made), delay);
  target.count_push();
  traced.set("messaging.message.id", std::to_string(id));
  tracer.end(traced);
  return id;
}

/// A verdict on the thread's own job leaves when that ends. One on a job that was taken leaves now.
bool settle(const zval* self, verdict::kind what, milliseconds delay = {}, std::string error = {}) {
  const auto claim = content_of(self).claim;
  if (!claim || !claim->decide(what, delay, std::move(error)))
    return false;
  if (claim == current_attempt())
    return true;
  answer<bool> pending;
  claim->end(pending.ask());
  return await(pending);
}

} // namespace

std::shared_ptr<attempt>& troupe::php::current_attempt() noexcept {
  thread_local std::shared_ptr<attempt> running;
  return running;
}

void troupe::php::push_job(const std::string& queue, std::string call, const zval& arguments) {
  auto& target = queue_named(queue);
  push(target, job_for(target, std::move(call), arguments), 0s);
}

ZEND_METHOD(Troupe_Jobs_Queue, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_NULL();
}

ZEND_METHOD(Troupe_Jobs_Queue, named) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|S", &name) == SUCCESS)
    native([&] {
      const auto& found = queue_named(name ? view(name) : "default");
      auto made = new_object(queue_class);
      set_property(made, queue_class, "name", owned{found.queue().name});
      made.move_to(return_value);
    });
}

ZEND_METHOD(Troupe_Jobs_Queue, push) {
  constexpr std::size_t longest_key = 1024;
  zend_string* call = nullptr;
  zval none;
  ZVAL_EMPTY_ARRAY(&none);
  zval* arguments = &none;
  double delay = 0;
  zend_long priority = 0;
  zend_string* unique = nullptr;
  zend_long attempts = 0;
  double timeout = 0;
  bool lacks_attempts = true;
  bool lacks_timeout = true;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S|adlS!l!d!", &call, &arguments, &delay, &priority,
                            &unique, &attempts, &lacks_attempts, &timeout,
                            &lacks_timeout) != SUCCESS)
    return;
  native([&] {
    require(is_callable_name(view(call)), 1,
            "must name a function, Class::method or an invokable class");
    require(priority >= -highest_priority && priority <= highest_priority, 4,
            "must be from -100 to 100");
    require(!unique || (ZSTR_LEN(unique) > 0 && ZSTR_LEN(unique) <= longest_key), 5,
            "must have 1 to 1024 bytes");
    require(lacks_attempts || (attempts > 0 && attempts <= 1'000'000), 6,
            "must be from 1 to 1000000");
    auto& target = queue_of(ZEND_THIS);
    auto made = job_for(target, std::string{view(call)}, *arguments);
    made.priority = priority;
    made.unique_key = view(unique);
    made.max_attempts = lacks_attempts ? made.max_attempts : attempts;
    made.timeout = lacks_timeout ? made.timeout : time_in(timeout, 7);
    RETVAL_LONG(push(target, std::move(made), time_in(delay, 3)));
  });
}

ZEND_METHOD(Troupe_Jobs_Queue, take) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    answer<std::shared_ptr<attempt>> pending;
    queue_of(ZEND_THIS).tell(consumer::take{pending.ask()});
    const on_fault unread{[&] {
      if (const auto& claim = pending.get_for_lost_thread())
        claim->lose();
    }};
    if (const auto claim = await(pending))
      new_job({claim, {}, std::make_unique<running_job>(*claim)}).move_to(return_value);
  });
}

ZEND_METHOD(Troupe_Jobs_Queue, counts) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    const auto found = ask<queue_counts>(&job_store::count, queue_of(ZEND_THIS).queue().name);
    auto all = owned::array();
    for (std::size_t state = 0; state < state_names.size(); ++state)
      all.set(state_names[state], owned{static_cast<zend_long>(found.jobs[state])});
    const auto now = wall_clock();
    all.set(
        "oldest",
        float_of(std::chrono::duration<double>{now - found.waiting_since.value_or(now)}.count()));
    all.move_to(return_value);
  });
}

ZEND_METHOD(Troupe_Jobs_Queue, list) {
  zend_string* state = nullptr;
  zend_long limit = 100;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|Sl", &state, &limit) != SUCCESS)
    return;
  native([&] {
    const auto wanted = state_named(state ? view(state) : "ready");
    require(wanted.has_value(), 1, "must be ready, delayed, running or dead");
    require(limit > 0 && limit <= 100'000, 2, "must be from 1 to 100000");
    auto all = owned::array();
    const selection which{queue_of(ZEND_THIS).queue().name, wanted.value_or(job_state::ready)};
    for (auto& each : ask<std::vector<record>>(&job_store::list, which, limit))
      all.append(new_job({nullptr, std::move(each)}));
    all.move_to(return_value);
  });
}

ZEND_METHOD(Troupe_Jobs_Queue, find) {
  zend_long id = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "l", &id) == SUCCESS)
    native([&] {
      const selection which{.queue = queue_of(ZEND_THIS).queue().name, .id = id};
      for (auto& found : ask<std::vector<record>>(&job_store::list, which, 1U))
        new_job({nullptr, std::move(found)}).move_to(return_value);
    });
}

ZEND_METHOD(Troupe_Jobs_Queue, remove) {
  zend_long id = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "l", &id) == SUCCESS)
    native([&] {
      RETVAL_BOOL(ask<std::size_t>(&job_store::remove,
                                   selection{.queue = queue_of(ZEND_THIS).queue().name, .id = id}) >
                  0);
    });
}

ZEND_METHOD(Troupe_Jobs_Queue, clear) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    std::size_t total = 0;
    for (const auto state : {job_state::delayed, job_state::ready})
      for (auto count = job_store::batch; count == job_store::batch; total += count)
        count = ask<std::size_t>(&job_store::remove,
                                 selection{queue_of(ZEND_THIS).queue().name, state});
    RETVAL_LONG(total);
  });
}

ZEND_METHOD(Troupe_Jobs_Job, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_NULL();
}

ZEND_METHOD(Troupe_Jobs_Job, current) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (current_attempt())
    native([&] { new_job({current_attempt(), {}}).move_to(return_value); });
}

ZEND_METHOD(Troupe_Jobs_Job, arguments) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { arguments_of(content_of(ZEND_THIS).subject()).move_to(return_value); });
}

ZEND_METHOD(Troupe_Jobs_Job, done) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_BOOL(settle(ZEND_THIS, verdict::kind::done)); });
}

ZEND_METHOD(Troupe_Jobs_Job, release) {
  double delay = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|d", &delay) == SUCCESS)
    native([&] { RETVAL_BOOL(settle(ZEND_THIS, verdict::kind::release, time_in(delay, 1))); });
}

ZEND_METHOD(Troupe_Jobs_Job, fail) {
  zend_string* reason = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &reason) == SUCCESS)
    native([&] {
      RETVAL_BOOL(settle(ZEND_THIS, verdict::kind::bury, {}, std::string{view(reason)}));
    });
}

ZEND_METHOD(Troupe_Jobs_Job, hasTimedOut) {
  ZEND_PARSE_PARAMETERS_NONE();
  const auto& claim = content_of(ZEND_THIS).claim;
  RETURN_BOOL(claim && claim == current_attempt() &&
              context::current()->interrupted_by == interruption::time_limit);
}

ZEND_FUNCTION(Troupe_Jobs_Internal_instance_of) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S", &name) == SUCCESS)
    native([&] { instance_of(class_named(view(name))).move_to(return_value); });
}

ZEND_FUNCTION(Troupe_Jobs_Internal_add_schedule) {
  zend_long scan = 0;
  zend_string* name = nullptr;
  zend_string* call = nullptr;
  zend_string* times = nullptr;
  zend_string* zone = nullptr;
  double every = 0;
  double pause = 0;
  double initial_delay = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "lSSS!S!ddd", &scan, &name, &call, &times, &zone,
                            &every, &pause, &initial_delay) != SUCCESS)
    return;
  native([&] {
    const auto& common = this_worker().common();
    const auto& entry = common.config.schedules.at(scan);
    schedule_settings wanted{.origin = std::string{view(call)},
                             .name = std::string{view(name)},
                             .call = std::string{view(call)},
                             .cron = std::string{view(times)},
                             .zone = zone || !times ? std::string{view(zone)} : entry.zone,
                             .catch_up = times ? entry.catch_up : 0s,
                             .every = time_in(every, 6),
                             .pause = time_in(pause, 7),
                             .initial_delay = time_in(initial_delay, 8)};
    std::string fault;
    try {
      complete_schedule(wanted);
      return common.schedules.add(wanted);
    } catch (const settings_error& refusal) {
      fault = refusal.what();
    }
    raise(zend_ce_value_error, fault);
  });
}

void troupe::php::register_jobs_api() {
  register_functions(jobs_functions);
  queue_exception = register_class_Troupe_Jobs_QueueException(spl_ce_RuntimeException);
  queue_class = register_class_Troupe_Jobs_Queue();
  job_class = register_class_Troupe_Jobs_Job();
  object_with<job_content>::attach_to(job_class);
}
