#include "actors/core/answer.hpp"

#include <doctest/doctest.h>

#include <thread>

namespace troupe {
namespace {

struct counting_listener final : listener {
  void wake() noexcept override { ++wakes; }
  int wakes = 0;
};

TEST_CASE("only the first reply counts") {
  answer<int> pending;
  auto given = pending.ask();
  CHECK(given.ticket() == pending.ticket());
  CHECK_FALSE(pending.ready());
  given(1);
  given(2);
  CHECK(pending.get() == 1);
}

TEST_CASE("a reply from another thread wakes the listener on its own") {
  counting_listener waiter;
  answer<int> pending;
  pending.watch(waiter);
  std::thread{[given = pending.ask()]() mutable { given(7); }}.join();
  CHECK(waiter.wakes == 0);
  loop::current()->poll();
  CHECK(waiter.wakes == 1);
  CHECK(pending.get() == 7);
}

TEST_CASE("an answer that has ended wakes nobody") {
  counting_listener waiter;
  {
    answer<int> pending;
    pending.watch(waiter);
    std::thread{[given = pending.ask()]() mutable { given(7); }}.join();
  }
  CHECK(loop::current()->poll());
  CHECK(waiter.wakes == 0);
}

TEST_CASE("get waits for a reply, however the two race") {
  for (int round = 1; round <= 100; ++round) {
    answer<int> pending;
    const std::jthread other{[given = pending.ask(), round]() mutable { given(round); }};
    CHECK(pending.get() == round);
  }
}

} // namespace
} // namespace troupe
