#include "actors/core/loop.hpp"

#include "actors/core/answer.hpp"

#include <doctest/doctest.h>

#include <limits>
#include <thread>
#include <vector>

namespace troupe {
namespace {

TEST_CASE("no span overflows the clock") {
  using span = std::chrono::duration<double>;
  CHECK(deadline_after(span{1e300}) == never);
  CHECK(deadline_after(span{std::numeric_limits<double>::quiet_NaN()}) == never);
  const auto before = deadline_clock::now();
  const auto past = deadline_after(span{-1e300});
  CHECK(past >= before);
  CHECK(past <= deadline_clock::now());
}

TEST_CASE(
    "a pinned mailbox notifies once for a run of messages, and delivers only when it is run") {
  int notices = 0;
  int delivered = 0;
  const pinned_mailbox box{handler_for<int>([&](int sent) { delivered += sent; }),
                           [&] { ++notices; }};
  box.post(std::make_shared<int>(1));
  box.post(std::make_shared<int>(1));
  CHECK(notices == 1);
  CHECK(delivered == 0);
  box.run();
  CHECK(delivered == 2);
}

TEST_CASE("a wake-up that is put off is given, at the latest when the sender waits") {
  const auto other = std::make_shared<loop>();
  std::atomic<bool> is_over = false;
  std::thread sleeper{[&] {
    loop::make_current(other);
    while (!is_over)
      other->run_once();
  }};
  loop::wake_ups owed;
  const auto ask = [&](answer<int>& pending) {
    other->post([respond = pending.ask()]() mutable { respond(7); });
  };

  // Nothing is owed to a loop that happens to be awake.
  for (bool was_asleep = false; !was_asleep;) {
    answer<int> pending;
    owed.gather([&] { ask(pending); });
    was_asleep = !owed.is_empty();
    owed.give();
    CHECK(pending.get() == 7);
  }
  for (bool was_asleep = false; !was_asleep;)
    owed.gather([&] {
      answer<int> pending;
      ask(pending);
      was_asleep = !owed.is_empty();
      CHECK(pending.get() == 7);
    });
  other->post([&] { is_over = true; });
  sleeper.join();
}

TEST_CASE("timers fire by deadline, unless they were cancelled, replaced or destroyed") {
  loop home;
  std::vector<int> fired;
  const auto now = deadline_clock::now();
  home.at(now + 2ms, [&] { fired.push_back(3); });
  home.cancel(home.at(now, [&] { fired.push_back(-1); }));
  timer{home}.set(now, [&] { fired.push_back(-2); });
  timer replaced{home};
  replaced.set(now, [&] { fired.push_back(-3); });
  replaced.set(now + 1ms, [&] { fired.push_back(2); });
  home.at(now, [&] { fired.push_back(1); });
  while (fired.size() < 3)
    home.run_once();
  CHECK(fired == std::vector{1, 2, 3});
  CHECK_FALSE(home.poll());
}

TEST_CASE("two loops that wake each other miss no message") {
  const auto& here = loop::current();
  const auto there = std::make_shared<loop>();
  bool done = false;
  const std::jthread other{[&] {
    loop::make_current(there);
    while (!done)
      there->run_once();
  }};
  int echoes = 0;
  for (int sent = 1; sent <= 500; ++sent) {
    there->post([&] { here->post([&] { ++echoes; }); });
    while (echoes < sent)
      here->run_once();
  }
  there->post([&] { done = true; });
  CHECK(echoes == 500);
}

TEST_CASE("a thread that polls only when asked reads an urgent message behind many others") {
  loop home;
  bool is_asked = false;
  bool read = false;
  home.on_poll_request([&] { is_asked = true; });
  for (int count = 0; count < 1000; ++count)
    home.post([] {});
  CHECK_FALSE(is_asked);
  home.post_urgent([&] { read = true; });
  while (std::exchange(is_asked, false))
    home.poll();
  CHECK(read);
}

TEST_CASE("a message to a thread that has ended is dropped, which answers its question") {
  std::shared_ptr<loop> ended;
  std::thread{[&] { ended = loop::current(); }}.join();
  answer<int> pending;
  ended->post([given = pending.ask()]() mutable { given(1); });
  REQUIRE(pending.ready());
  CHECK(pending.get() == 0);
}

} // namespace
} // namespace troupe
