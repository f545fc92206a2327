/// A runtime whose requests and tasks are C++ functions, each run on a plain coroutine.
#pragma once

#include "actors/supervisor/engine.hpp"
#include "actors/supervisor/runtime.hpp"
#include "actors/tasks/task.hpp"
#include "actors/workers/worker.hpp"

#include <doctest/doctest.h>

#include <future>
#include <thread>

namespace troupe::testing {

using script = std::function<void(coroutine&)>;

/// For what another thread does without announcing it.
inline void eventually(const std::function<bool()>& happened) {
  const auto deadline = deadline_after(30s);
  while (!happened()) {
    if (deadline_clock::now() > deadline)
      FAIL("it never happened");
    std::this_thread::sleep_for(200us);
  }
}

/// Holds coroutines until another thread opens it, or they are interrupted.
struct gate {
  wait_end pass(coroutine& self) {
    ++arrivals;
    while (!open)
      if (self.sleep_until(deadline_after(1ms)) == wait_end::interrupted)
        return wait_end::interrupted;
    return wait_end::ready;
  }

  void reached(int count = 1) const {
    eventually([&] { return arrivals >= count; });
  }

  std::atomic<int> arrivals = 0;
  std::atomic<bool> open = false;
};

struct fake_request final : exchange {
  explicit fake_request(script given = [](coroutine&) {}) : body{std::move(given)} {}

  void refuse(refusal reason) noexcept override { ended.set_value(reason); }
  void lose() noexcept override {}
  void respond(response_head /*head*/, spool /*body*/) override { ended.set_value(std::nullopt); }
  void open_stream(response_head /*head*/) override {}
  void write(spool /*chunk*/, std::function<void()> done) override { done(); }
  void close_stream(bool /*complete*/) override {}

  /// Both wait for its end.
  [[nodiscard]] bool was_served() const { return !end.get(); }
  [[nodiscard]] bool was_refused(refusal reason) const { return end.get() == reason; }

  script body;
  std::promise<std::optional<refusal>> ended;
  std::shared_future<std::optional<refusal>> end = ended.get_future();
};

struct fake_call final : task_call {
  using function = std::function<task_outcome(coroutine&)>;
  explicit fake_call(function given) : body{std::move(given)} {}
  function body;
};

struct fake_engine final : engine {
  void run(worker& self) override {
    coroutine root{self};
    if (!boot(root))
      return self.fail("no luck");
    if (self.kind() == role::script)
      return;
    self.serve(1, [&](const std::shared_ptr<job>& work) {
      coroutine runner{self};
      if (auto* request = dynamic_cast<fake_request*>(work.get())) {
        request->body(runner);
        request->respond({}, {});
      } else if (auto& call = dynamic_cast<task&>(*work); call.begin(runner)) {
        call.settle(dynamic_cast<const fake_call&>(call.call()).body(runner));
      }
      self.end_job();
    });
  }

  std::function<bool(coroutine&)> boot = [](coroutine&) { return true; };
};

/// Change `config` and `php` before `start`.
struct fake_runtime {
  fake_runtime() {
    config.php.workers = 1;
    config.php.queue_capacity = 4096;
    config.php.drain_timeout = 60s;
    config.async = {.workers = 2, .queue_capacity = 64, .max_fibers = 64, .bootstrap = {}};
  }

  void start() { REQUIRE_FALSE(php_threads.emplace(config, php).start().has_value()); }

  std::shared_ptr<fake_request> submit(script body = [](coroutine&) {}) {
    auto request = std::make_shared<fake_request>(std::move(body));
    php_threads->submit(request);
    return request;
  }

  /// Returns once the request is running, and waits at `checkpoint`.
  std::shared_ptr<fake_request> occupy() {
    auto request = submit([this](coroutine& self) { checkpoint.pass(self); });
    checkpoint.reached();
    return request;
  }

  void run(script body) { CHECK(submit(std::move(body))->was_served()); }

  settings config;
  fake_engine php;
  gate checkpoint;
  std::optional<runtime> php_threads;
};

} // namespace troupe::testing
