#include "fake_engine.hpp"

#include "actors/workers/dispatcher.hpp"

namespace troupe::testing {
namespace {

TEST_CASE_FIXTURE(fake_crew, "requests queue in order, up to the bound, and can be withdrawn") {
  config.php.queue_capacity = 3;
  start();
  occupy();
  std::vector<int> order;
  submit([&](strand&) { order.push_back(1); });
  const auto unwanted = submit([&](strand&) { order.push_back(2); });
  const auto last = submit([&](strand&) { order.push_back(3); });
  CHECK(submit()->was_refused(refusal::queue_full));
  CHECK(team->stats().requests.queue_depth == 3);
  team->withdraw(unwanted);
  CHECK(unwanted->was_refused(refusal::withdrawn));
  door.open = true;
  CHECK(last->was_served());
  CHECK(order == std::vector{1, 3});
}

TEST_CASE_FIXTURE(fake_crew, "each request that waits too long is refused") {
  config.php.queue_timeout = 5ms;
  start();
  // The first may itself time out, if the worker has not offered itself yet.
  while (door.arrivals == 0)
    submit([this](strand& self) { door.pass(self); })->end.wait_for(50ms);
  CHECK(submit()->was_refused(refusal::wait_timeout));
  CHECK(submit()->was_refused(refusal::wait_timeout));
}

TEST_CASE_FIXTURE(fake_crew, "nothing queues behind a busy worker while another is idle") {
  config.php.workers = 2;
  start();
  occupy();
  for (int count = 0; count < 20; ++count)
    CHECK(submit()->was_served());
}

TEST_CASE("a job that is given back is queued, full or not, unless the pool is closed") {
  const dispatcher jobs{{.capacity = 0}, loop::current()};
  const auto early = std::make_shared<fake_request>();
  jobs.give_back(early);
  CHECK(jobs.depth() == 1);
  jobs.refuse_new(refusal::shutting_down);
  jobs.refuse_queued(refusal::shutting_down);
  const auto late = std::make_shared<fake_request>();
  jobs.give_back(late);
  REQUIRE(jobs.depth() == 0);
  CHECK(early->was_refused(refusal::shutting_down));
  CHECK(late->was_refused(refusal::shutting_down));
}

TEST_CASE_FIXTURE(fake_crew, "every request ends once, amid withdrawals and retirements") {
  config.php.workers = 3;
  start();
  const auto client = [&] {
    std::vector<std::shared_ptr<fake_request>> sent;
    for (int number = 0; number < 500; ++number) {
      sent.push_back(submit([number](strand& self) {
        if (number % 50 == 1)
          self.home().retire(retirement::scheduled);
      }));
      if (number % 5 == 0)
        team->withdraw(sent.back());
    }
    for (std::size_t number = 0; number < sent.size(); ++number)
      CHECK((sent[number]->was_served() ||
             (number % 5 == 0 && sent[number]->was_refused(refusal::withdrawn))));
  };
  const std::jthread first{client};
  const std::jthread second{client};
}

TEST_CASE_FIXTURE(fake_crew, "a replacement serves while the retired worker finishes") {
  start();
  const auto old = submit([&](strand& self) {
    self.home().retire(retirement::scheduled);
    CHECK(door.pass(self) == wait_end::ready);
  });
  run([](strand& self) { CHECK_FALSE(self.home().retired_for().has_value()); });
  CHECK(team->stats().requests.spawned == 2);
  CHECK(team->stats().requests.retired == 1);
  door.open = true;
  CHECK(old->was_served());
}

TEST_CASE_FIXTURE(fake_crew, "a retired worker's request is interrupted at the drain deadline") {
  config.php.drain_timeout = 5ms;
  start();
  run([](strand& self) {
    self.home().retire(retirement::scheduled);
    CHECK(self.sleep_until(never) == wait_end::interrupted);
    CHECK(self.take_interruption() == interruption::shutdown);
  });
}

TEST_CASE_FIXTURE(fake_crew, "start says why a worker did not boot") {
  php.boot = [](strand& root) { return root.home().kind() == role::async; };
  CHECK(team.emplace(config, php).start().value_or("") == "request worker 0 did not boot: no luck");
}

TEST_CASE_FIXTURE(fake_crew, "a pool with no worker refuses requests until one boots again") {
  std::atomic<bool> broken = false;
  php.boot = [&](strand&) { return !broken; };
  start();
  broken = true;
  run([](strand& self) { self.home().retire(retirement::error); });
  CHECK(submit()->was_refused(refusal::pool_unavailable));
  broken = false;
  eventually([&] { return submit()->was_served(); });
  team.reset();
}

TEST_CASE_FIXTURE(fake_crew, "stop refuses new requests, and finishes the accepted ones") {
  start();
  const auto running = occupy();
  const auto queued = submit();
  const std::jthread client{[&] {
    eventually([&] {
      const auto probe = submit();
      team->withdraw(probe);
      return probe->was_refused(refusal::shutting_down);
    });
    door.open = true;
  }};
  team->stop();
  CHECK(running->was_served());
  CHECK(queued->was_served());
  CHECK(team->stats().requests.workers == 0);
}

TEST_CASE_FIXTURE(fake_crew, "stop gives up on what remains at the drain deadline") {
  config.php.drain_timeout = 5ms;
  start();
  const auto running = occupy();
  const auto queued = submit();
  team->stop();
  CHECK(running->was_served());
  CHECK(queued->was_refused(refusal::shutting_down));
}

TEST_CASE_FIXTURE(fake_crew, "a script gets its arguments, and gives its exit status") {
  php.boot = [](strand& root) {
    if (auto& self = root.home(); self.kind() == role::script)
      self.script().exit_status = std::stoi(self.script().arguments.at(1));
    return true;
  };
  CHECK(team.emplace(config, php).run_script({"job.php", "42"}) == 42);
}

/// Stands for a suspended fiber.
struct suspended final : strand {
  suspended(worker& home, script given) : strand{home}, rest{std::move(given)} {}
  void wake() noexcept override { home().make_ready(*this); }
  void resume() override { rest(*this); }
  script rest;
};

TEST_CASE_FIXTURE(fake_crew, "a strand that cannot suspend lets those woken with it run") {
  start();
  run([](strand& self) {
    int resumed = 0;
    suspended first{self.home(), [&](strand& waiter) {
                      CHECK(waiter.wait([&] { return resumed > 0; }, deadline_after(10s)) ==
                            wait_end::ready);
                    }};
    suspended second{self.home(), [&](strand&) { ++resumed; }};
    first.wake();
    second.wake();
    second.wake();
    self.home().run_once();
    CHECK(resumed == 1);
  });
}

TEST_CASE_FIXTURE(fake_crew,
                  "a wait that times out is withdrawn, and the actor has the last word") {
  start();
  run([](strand& self) {
    answer<int> pending;
    auto given = pending.ask();
    CHECK(self.await(pending, deadline_after(1ms), [&] { given(5); }) == 5);
  });
}

TEST_CASE_FIXTURE(fake_crew, "the strongest interruption stays pending, and a shield delays it") {
  start();
  run([](strand& self) {
    self.shield();
    self.interrupt(interruption::time_limit);
    self.interrupt(interruption::cancelled);
    CHECK(self.take_interruption_if_due() == interruption::none);
    CHECK(self.sleep_until(never) == wait_end::interrupted);
    CHECK(self.take_interruption() == interruption::time_limit);
    CHECK(self.sleep_until(deadline_after(1ms)) == wait_end::timed_out);
  });
}

TEST_CASE_FIXTURE(fake_crew, "a time limit reaches a strand that only computes") {
  start();
  run([](strand& self) {
    std::atomic<bool> nudged = false;
    self.home().on_nudge([&] { nudged = true; });
    self.limit_time(1s);
    eventually([&] {
      if (nudged.exchange(false))
        self.home().events().poll();
      return self.is_interrupted();
    });
    self.home().on_nudge({});
    CHECK(self.take_interruption_if_due() == interruption::time_limit);
  });
}

} // namespace
} // namespace troupe::testing
