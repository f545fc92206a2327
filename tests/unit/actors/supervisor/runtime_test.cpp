#include "fake_engine.hpp"

#include "actors/core/spin.hpp"
#include "actors/dispatch/dispatcher.hpp"

namespace troupe::testing {
namespace {

TEST_CASE_FIXTURE(fake_runtime, "requests queue in order, up to the bound, and can be withdrawn") {
  config.php.queue_capacity = 3;
  start();
  occupy();
  std::vector<int> order;
  submit([&](coroutine&) { order.push_back(1); });
  const auto unwanted = submit([&](coroutine&) { order.push_back(2); });
  const auto last = submit([&](coroutine&) { order.push_back(3); });
  CHECK(submit()->was_refused(refusal::queue_full));
  CHECK(php_threads->stats().requests.queue_depth == 3);
  php_threads->withdraw(unwanted);
  CHECK(unwanted->was_refused(refusal::withdrawn));
  checkpoint.open = true;
  CHECK(last->was_served());
  CHECK(order == std::vector{1, 3});
}

TEST_CASE_FIXTURE(fake_runtime, "each request that waits too long is refused") {
  config.php.queue_timeout = 5ms;
  start();
  // The first may itself time out, if the worker has not offered itself yet.
  while (checkpoint.arrivals == 0)
    submit([this](coroutine& self) { checkpoint.pass(self); })->end.wait_for(50ms);
  CHECK(submit()->was_refused(refusal::wait_timeout));
  CHECK(submit()->was_refused(refusal::wait_timeout));
}

TEST_CASE_FIXTURE(fake_runtime, "nothing queues behind a busy worker while another is idle") {
  config.php.workers = 2;
  start();
  occupy();
  for (int count = 0; count < 20; ++count)
    CHECK(submit()->was_served());
}

TEST_CASE("a job that is given back is queued, full or not, unless the pool is closed") {
  const dispatcher jobs{{.capacity = 0}, loop::current()};
  const auto early = std::make_shared<fake_request>();
  jobs.tell(dispatcher::give_back{early});
  CHECK(jobs.depth() == 1);
  jobs.tell(dispatcher::refuse_new{refusal::shutting_down});
  jobs.tell(dispatcher::refuse_queued{refusal::shutting_down});
  const auto late = std::make_shared<fake_request>();
  jobs.tell(dispatcher::give_back{late});
  REQUIRE(jobs.depth() == 0);
  CHECK(early->was_refused(refusal::shutting_down));
  CHECK(late->was_refused(refusal::shutting_down));
}

TEST_CASE_FIXTURE(fake_runtime, "every request ends once, amid withdrawals and retirements") {
  config.php.workers = 3;
  start();
  const auto client = [&] {
    std::vector<std::shared_ptr<fake_request>> sent;
    for (int number = 0; number < 500; ++number) {
      sent.push_back(submit([number](coroutine& self) {
        if (number % 50 == 1)
          self.home().retire(retirement::scheduled);
      }));
      if (number % 5 == 0)
        php_threads->withdraw(sent.back());
    }
    for (std::size_t number = 0; number < sent.size(); ++number)
      CHECK((sent[number]->was_served() ||
             (number % 5 == 0 && sent[number]->was_refused(refusal::withdrawn))));
  };
  const std::jthread first{client};
  const std::jthread second{client};
}

TEST_CASE_FIXTURE(fake_runtime, "a replacement serves while the retired worker finishes") {
  start();
  const auto old = submit([&](coroutine& self) {
    self.home().retire(retirement::scheduled);
    CHECK(checkpoint.pass(self) == wait_end::ready);
  });
  run([](coroutine& self) { CHECK_FALSE(self.home().retired_for().has_value()); });
  CHECK(php_threads->stats().requests.spawned == 2);
  CHECK(php_threads->stats().requests.retired == 1);
  checkpoint.open = true;
  CHECK(old->was_served());
}

TEST_CASE_FIXTURE(fake_runtime, "a retired worker's request is interrupted at the drain deadline") {
  config.php.drain_timeout = 5ms;
  start();
  run([](coroutine& self) {
    self.home().retire(retirement::scheduled);
    CHECK(self.sleep_until(never) == wait_end::interrupted);
    CHECK(self.take_interruption() == interruption::shutdown);
  });
}

TEST_CASE_FIXTURE(fake_runtime, "start says why a worker did not boot") {
  php.boot = [](coroutine& root) { return root.home().kind() == role::async; };
  CHECK(php_threads.emplace(config, php).start().value_or("") ==
        "request worker 0 did not boot: no luck");
}

TEST_CASE_FIXTURE(fake_runtime, "a pool with no worker refuses requests until one boots again") {
  std::atomic<bool> broken = false;
  php.boot = [&](coroutine&) { return !broken; };
  start();
  broken = true;
  run([](coroutine& self) { self.home().retire(retirement::error); });
  CHECK(submit()->was_refused(refusal::pool_unavailable));
  broken = false;
  eventually([&] { return submit()->was_served(); });
  php_threads.reset();
}

TEST_CASE_FIXTURE(fake_runtime, "stop refuses new requests, and finishes the accepted ones") {
  start();
  const auto running = occupy();
  const auto queued = submit();
  const std::jthread client{[&] {
    eventually([&] {
      const auto probe = submit();
      php_threads->withdraw(probe);
      return probe->was_refused(refusal::shutting_down);
    });
    checkpoint.open = true;
  }};
  php_threads->stop();
  CHECK(running->was_served());
  CHECK(queued->was_served());
  CHECK(php_threads->stats().requests.workers == 0);
}

TEST_CASE_FIXTURE(fake_runtime, "stop gives up on what remains at the drain deadline") {
  config.php.drain_timeout = 5ms;
  start();
  const auto running = occupy();
  const auto queued = submit();
  php_threads->stop();
  CHECK(running->was_served());
  CHECK(queued->was_refused(refusal::shutting_down));
}

TEST_CASE_FIXTURE(fake_runtime, "a script gets its arguments, and gives its exit status") {
  php.boot = [](coroutine& root) {
    if (auto& self = root.home(); self.kind() == role::script)
      self.script().exit_status = std::stoi(self.script().arguments.at(1));
    return true;
  };
  CHECK(php_threads.emplace(config, php).run_script({"job.php", "42"}) == 42);
}

/// Stands for a suspended fiber.
struct suspended final : coroutine {
  suspended(worker& home, script given) : coroutine{home}, rest{std::move(given)} {}
  void wake() noexcept override { home().make_ready(*this); }
  void resume() override { rest(*this); }
  script rest;
};

TEST_CASE_FIXTURE(fake_runtime, "a coroutine that cannot suspend lets those woken with it run") {
  start();
  run([](coroutine& self) {
    int resumed = 0;
    suspended first{self.home(), [&](coroutine& waiter) {
                      CHECK(waiter.wait([&] { return resumed > 0; }, deadline_after(10s)) ==
                            wait_end::ready);
                    }};
    suspended second{self.home(), [&](coroutine&) { ++resumed; }};
    first.wake();
    second.wake();
    second.wake();
    self.home().run_once();
    CHECK(resumed == 1);
  });
}

TEST_CASE_FIXTURE(fake_runtime,
                  "a wait that times out is withdrawn, and the actor has the last word") {
  start();
  run([](coroutine& self) {
    answer<int> pending;
    auto given = pending.ask();
    CHECK(self.await(pending, deadline_after(1ms), [&] { given(5); }) == 5);
  });
}

TEST_CASE_FIXTURE(fake_runtime,
                  "the strongest interruption stays pending, and a shield delays it") {
  start();
  run([](coroutine& self) {
    self.shield();
    self.interrupt(interruption::time_limit);
    self.interrupt(interruption::cancelled);
    CHECK(self.take_interruption_if_due() == interruption::none);
    CHECK(self.sleep_until(never) == wait_end::interrupted);
    CHECK(self.take_interruption() == interruption::time_limit);
    CHECK(self.sleep_until(deadline_after(1ms)) == wait_end::timed_out);
  });
}

TEST_CASE_FIXTURE(fake_runtime, "a time limit reaches a coroutine that only computes") {
  start();
  run([](coroutine& self) {
    std::atomic<bool> is_asked = false;
    self.home().on_poll_request([&] { is_asked = true; });
    self.limit_time(1s);
    eventually([&] {
      // The limit counts processor time, of which `eventually` alone takes little.
      if (spin_until([&] { return is_asked.exchange(false); }, 10ms))
        self.home().events().poll();
      return self.is_interrupted();
    });
    self.home().on_poll_request({});
    CHECK(self.take_interruption_if_due() == interruption::time_limit);
  });
}

} // namespace
} // namespace troupe::testing
