#include "../supervisor/fake_engine.hpp"
#include "actors/tasks/promises.hpp"

namespace troupe::testing {
namespace {

using ids = std::vector<promise_id>;

fake_call::function returning(const std::string& text) {
  return [text](coroutine&) {
    return task_outcome{.what = task_outcome::kind::returned, .result = {text, {}}};
  };
}

task_outcome failing(coroutine& /*self*/) {
  return {.what = task_outcome::kind::failed,
          .failure = std::make_shared<task_failure>(task_failure{"Exception", "on purpose"})};
}

fake_call::function waiting_at(gate& checkpoint) {
  return [&checkpoint](coroutine& self) {
    return checkpoint.pass(self) == wait_end::ready ? returning("late")(self) : task_outcome{};
  };
}

/// Zero if the pool is full.
promise_id dispatch(coroutine& self, fake_call::function body) {
  return promises::of_this_thread()
      .dispatch(self, std::make_unique<fake_call>(std::move(body)))
      .value_or(0);
}

await_report await(coroutine& self, const ids& which, await_rule rule = await_rule::all,
                   instant deadline = never) {
  return promises::of_this_thread().await(self, which, rule, deadline);
}

std::string results(const await_report& report) {
  std::string all;
  for (const auto& each : report.taken)
    all += each.outcome.failure ? "!" : each.outcome.result.bytes;
  return all;
}

TEST_CASE_FIXTURE(fake_runtime, "awaiting all takes each result once, in the order asked for") {
  start();
  run([](coroutine& self) {
    const auto first = dispatch(self, returning("a"));
    const auto second = dispatch(self, returning("b"));
    CHECK(await(self, {first, 99}).unknown.value_or(0) == 99);
    CHECK(results(await(self, {second, first, second})) == "ba");
    CHECK(await(self, {first}).unknown.value_or(0) == first);
  });
  CHECK(php_threads->stats().tasks.completed == 2);
  CHECK(php_threads->stats().tasks.in_flight == 0);
}

TEST_CASE_FIXTURE(fake_runtime,
                  "a failure, a timeout or its coroutine's end cancels a running task") {
  start();
  script abandon;
  promise_id slow = 0;
  SUBCASE("failure") {
    abandon = [&](coroutine& self) {
      CHECK(await(self, {dispatch(self, failing), slow}).cancelled == ids{slow});
    };
  }
  SUBCASE("timeout") {
    abandon = [&](coroutine& self) {
      CHECK(await(self, {slow}, await_rule::race, deadline_after(1ms)).end == wait_end::timed_out);
    };
  }
  SUBCASE("end") {
    abandon = [](coroutine&) {};
  }
  run([&](coroutine& self) {
    slow = dispatch(self, waiting_at(checkpoint));
    checkpoint.reached();
    abandon(self);
  });
  eventually([&] { return php_threads->stats().tasks.cancelled == 1; });
}

TEST_CASE_FIXTURE(fake_runtime,
                  "race takes the first to settle, any the first result; losers stay") {
  start();
  run([&](coroutine& self) {
    const auto slow = dispatch(self, waiting_at(checkpoint));
    CHECK(results(await(self, {slow, dispatch(self, failing)}, await_rule::race)) == "!");
    const ids three{slow, dispatch(self, failing), dispatch(self, returning("a"))};
    CHECK(results(await(self, three, await_rule::any)).ends_with("a"));
    checkpoint.open = true;
    CHECK(results(await(self, {slow})) == "late");
  });
}

TEST_CASE_FIXTURE(fake_runtime, "a full pool rejects a task, and a cancelled one never starts") {
  config.async.workers = 1;
  SUBCASE("by its queue") {
    config.async.queue_capacity = 1;
  }
  SUBCASE("by the tasks in flight") {
    config.async.max_fibers = 2;
  }
  start();
  run([&](coroutine& self) {
    const auto running = dispatch(self, waiting_at(checkpoint));
    checkpoint.reached();
    const auto queued = dispatch(self, waiting_at(checkpoint));
    CHECK(dispatch(self, returning("a")) == 0);
    CHECK(await(self, {queued}, await_rule::all, deadline_after(0s)).cancelled == ids{queued});
    checkpoint.open = true;
    CHECK(results(await(self, {running})) == "late");
  });
  php_threads->stop();
  CHECK(checkpoint.arrivals == 1);
  CHECK(php_threads->stats().tasks.rejected == 1);
  CHECK(php_threads->stats().tasks.in_flight == 0);
}

TEST_CASE_FIXTURE(fake_runtime, "a request may await a task that its worker dispatched at boot") {
  promise_id from_boot = 0;
  php.boot = [&](coroutine& root) {
    if (root.home().kind() == role::request)
      from_boot = dispatch(root, waiting_at(checkpoint));
    return true;
  };
  start();
  run([&](coroutine& self) {
    self.interrupt(interruption::time_limit);
    CHECK(await(self, {from_boot}).cancelled.empty());
  });
  checkpoint.open = true;
  run([&](coroutine& self) { CHECK(results(await(self, {from_boot})) == "late"); });
}

TEST_CASE_FIXTURE(fake_runtime, "every task settles once, however cancellation races with it") {
  config.php.workers = 2;
  config.async.queue_capacity = config.async.max_fibers = 2000;
  start();
  for (int count = 0; count < 500; ++count)
    submit([](coroutine& self) {
      dispatch(self, [](coroutine& runner) {
        runner.sleep_until(never);
        return task_outcome{};
      });
      const auto report =
          await(self, {dispatch(self, returning("a"))}, await_rule::all, deadline_after(100us));
      CHECK(results(report) == (report.end == wait_end::ready ? "a" : ""));
    });
  php_threads->stop();
  const auto tasks = php_threads->stats().tasks;
  CHECK(tasks.dispatched == 1000);
  CHECK(tasks.completed + tasks.cancelled == 1000);
  CHECK(tasks.in_flight == 0);
}

} // namespace
} // namespace troupe::testing
