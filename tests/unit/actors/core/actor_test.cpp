#include "actors/core/actor.hpp"

#include "actors/core/answer.hpp"

#include <doctest/doctest.h>

#include <array>
#include <future>
#include <stdexcept>
#include <thread>
#include <vector>

namespace troupe {
namespace {

using work = std::variant<std::function<void()>>;

struct runner {
  static void handle(const std::function<void()>& given) { given(); }
  std::shared_ptr<void> kept;
};

void finish(const actor<runner, work>& subject) {
  answer<bool> done;
  subject.send([given = std::make_shared<reply<bool>>(done.ask())] { (*given)(true); });
  CHECK(done.get());
}

TEST_CASE("an idle actor runs on the sender's thread") {
  const actor<runner, work> subject{std::in_place};
  std::thread::id ran_on;
  subject.send([&] { ran_on = std::this_thread::get_id(); });
  CHECK(ran_on == std::this_thread::get_id());
}

TEST_CASE("a message that a handler sends to its own actor waits for that handler to end") {
  const actor<runner, work> subject{std::in_place};
  std::vector<int> order;
  subject.send([&] {
    subject.send([&] { order.push_back(2); });
    order.push_back(1);
  });
  CHECK(order == std::vector{1, 2});
}

TEST_CASE("an actor outlives a handler that throws") {
  const actor<runner, work> subject{std::in_place};
  subject.send([&] {
    subject.send([] { throw std::runtime_error{"from a message"}; });
    throw std::runtime_error{"from a direct call"};
  });
  finish(subject);
}

TEST_CASE("an actor handles messages one at a time, and each sender's in order") {
  constexpr int each = 3000;
  const actor<runner, work> subject{std::in_place};
  std::array<int, 4> next{};
  int in_order = 0;
  {
    std::vector<std::jthread> senders;
    senders.reserve(next.size());
    for (auto& expected : next)
      senders.emplace_back([&] {
        for (int number = 0; number < each; ++number)
          subject.send([&, number] { in_order += expected++ == number ? 1 : 0; });
      });
  }
  finish(subject);
  CHECK(in_order == 4 * each);
}

TEST_CASE("a backlog leaves the sender's thread, and keeps the state until it is handled") {
  std::promise<void> dropped;
  std::promise<void> ended;
  int handled = 0;
  std::thread::id last_ran_on;
  {
    const actor<runner, work> subject{
        std::in_place, std::shared_ptr<void>{nullptr, [&](void*) { ended.set_value(); }}};
    subject.send([&] {
      for (int count = 0; count < 1000; ++count)
        subject.send([&] { ++handled; });
      subject.send([&] {
        dropped.get_future().wait();
        last_ran_on = std::this_thread::get_id();
      });
    });
  }
  dropped.set_value();
  ended.get_future().wait();
  CHECK(handled == 1000);
  CHECK(last_ran_on != std::this_thread::get_id());
}

} // namespace
} // namespace troupe
