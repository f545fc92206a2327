#include "fixture.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <deque>
#include <list>
#include <numeric>
#include <random>
#include <thread>

using namespace troupe;
using namespace troupe::shared;
using namespace troupe::shared::testing;

TEST_CASE("a channel serves its waiters in order, less those that withdrew") {
  registry home{roomy};
  const auto queue = new_channel(home, 1);
  receiving first{*queue, 1};
  receiving second{*queue, 1};
  receiving third{*queue, 2};
  CHECK(queue->readings().receivers_blocked == 3);

  queue->tell(withdrawal{second.ticket()});
  CHECK(second.get().end == status::withdrawn);
  CHECK(sending{*queue, items_of({1, 2, 3, 4})}.get().accepted == 4);
  CHECK(numbers_of(first.get().items) == numbers{1});
  CHECK(numbers_of(third.get().items) == numbers{2, 3});
  CHECK(inspect(*queue).count == 1);
  CHECK(queue->ops() == 4);
}

TEST_CASE("closing a channel answers its senders, and keeps its buffer for receivers") {
  registry home{roomy};
  const auto queue = new_channel(home, 2);
  sending blocked{*queue, items_of({1, 2, 3, 4, 5})};
  CHECK(queue->readings().senders_blocked == 1);

  CHECK(close(*queue));
  CHECK_FALSE(close(*queue));
  CHECK(blocked.get().end == status::closed);
  CHECK(blocked.get().accepted == 2);
  CHECK(queue->readings().items_sent == 2);
  CHECK(queue->readings().items_dropped == 3);

  receiving rest{*queue, 5};
  CHECK(rest.get().end == status::closed);
  CHECK(numbers_of(rest.get().items) == numbers{1, 2});
}

namespace {

/// A channel as its manual tells it: everybody joins a queue, and items move while they can.
struct model {
  struct call {
    /// A sender's are those still to go; a receiver's are those it has.
    std::deque<int> items{};
    std::size_t wanted = 0;
    std::size_t accepted = 0;
    std::optional<status> end{};
  };

  void settle() {
    for (;;) {
      if (!senders.empty() && senders.front()->items.empty()) {
        end(senders.front(), status::ok);
      } else if (!receivers.empty() &&
                 receivers.front()->items.size() == receivers.front()->wanted) {
        end(receivers.front(), status::ok);
      } else if (!receivers.empty() && !buffer.empty()) {
        receivers.front()->items.push_back(buffer.front());
        buffer.pop_front();
      } else if (!senders.empty() && buffer.size() < capacity) {
        buffer.push_back(senders.front()->items.front());
        senders.front()->items.pop_front();
        ++senders.front()->accepted;
      } else {
        return;
      }
    }
  }

  void end(call* waiter, status how) {
    if (senders.remove(waiter) + receivers.remove(waiter) > 0)
      waiter->end = how;
  }

  void begin(call& waiter, std::list<call*>& queue, wait_mode wait) {
    queue.push_back(&waiter);
    // An empty batch has nothing to wait for.
    if (&queue == &senders && (closed || (waiter.items.empty() && wait == wait_mode::blocking)))
      end(&waiter, closed ? status::closed : status::ok);
    settle();
    if (closed || wait == wait_mode::immediate)
      end(&waiter, closed ? status::closed : status::would_wait);
  }

  void close() {
    closed = true;
    for (auto* queue : {&senders, &receivers})
      while (!queue->empty())
        end(queue->front(), status::closed);
  }

  std::size_t capacity;
  bool closed = false;
  std::deque<int> buffer{};
  std::list<call*> senders{};
  std::list<call*> receivers{};
};

/// Does the same random things to a channel and to the model.
class trial {
public:
  explicit trial(unsigned seed) : random_{seed} {}

  void step() {
    const auto roll = below(200);
    const auto wait = below(3) == 0 ? wait_mode::immediate : wait_mode::blocking;
    if (roll < 80)
      send(wait);
    else if (roll < 160)
      receive(wait);
    else if (roll < 199)
      withdraw();
    else
      shut();
    compare();
  }

  void finish() {
    shut();
    compare();
    receiving rest{*real_, 1000};
    std::ranges::copy(numbers_of(rest.get().items), std::back_inserter(arrived_));
    std::ranges::sort(accepted_);
    std::ranges::sort(arrived_);
    CHECK(arrived_ == accepted_);
    CHECK(real_->readings().items_sent == accepted_.size());
    CHECK(home_.bytes() == local_channel::own_bytes);
  }

private:
  struct pair {
    model::call expected;
    numbers offered;
    std::optional<sending> sent;
    std::optional<receiving> received;
    bool compared = false;

    [[nodiscard]] bool ready() const { return sent ? sent->ready() : received->ready(); }
  };

  std::size_t below(std::size_t limit) { return random_() % limit; }

  void send(wait_mode wait) {
    auto& both = calls_.emplace_back();
    for (auto n = wait == wait_mode::blocking && below(3) == 0 ? below(7) : 1; n > 0; --n)
      both.offered.push_back(next_item_++);
    both.expected.items.assign(both.offered.begin(), both.offered.end());
    both.sent.emplace(*real_, items_of(both.offered), wait);
    model_.begin(both.expected, model_.senders, wait);
  }

  void receive(wait_mode wait) {
    auto& both = calls_.emplace_back();
    both.expected.wanted = below(3) == 0 ? 1 + below(6) : 1;
    both.received.emplace(*real_, both.expected.wanted, wait);
    model_.begin(both.expected, model_.receivers, wait);
  }

  /// A timeout or a cancellation, which may come after the answer.
  void withdraw() {
    if (calls_.empty())
      return;
    auto& both = calls_[calls_.size() - 1 - below(std::min<std::size_t>(calls_.size(), 6))];
    real_->tell(withdrawal{both.sent ? both.sent->ticket() : both.received->ticket()});
    model_.end(&both.expected, status::withdrawn);
  }

  void shut() {
    REQUIRE(close(*real_) == !model_.closed);
    model_.close();
  }

  void compare() {
    REQUIRE(inspect(*real_).count == model_.buffer.size());
    REQUIRE(real_->readings().senders_blocked == model_.senders.size());
    REQUIRE(real_->readings().receivers_blocked == model_.receivers.size());
    for (auto& both : calls_) {
      if (both.compared)
        continue;
      REQUIRE(both.ready() == both.expected.end.has_value());
      if (both.ready())
        compare_answer(both);
    }
  }

  void compare_answer(pair& both) {
    both.compared = true;
    if (both.sent) {
      REQUIRE(both.sent->get().end == both.expected.end);
      REQUIRE(both.sent->get().accepted == both.expected.accepted);
      std::copy_n(both.offered.begin(), both.expected.accepted, std::back_inserter(accepted_));
    } else {
      const auto got = numbers_of(both.received->get().items);
      REQUIRE(both.received->get().end == both.expected.end);
      REQUIRE(std::ranges::equal(got, both.expected.items));
      std::ranges::copy(got, std::back_inserter(arrived_));
    }
  }

  std::mt19937 random_;
  model model_{1 + below(4)};
  registry home_{roomy};
  channel_handle real_ = new_channel(home_, model_.capacity);
  std::deque<pair> calls_;
  int next_item_ = 0;
  numbers accepted_;
  numbers arrived_;
};

} // namespace

TEST_CASE("a channel agrees with a plain model, through withdrawals and closes") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    trial both{seed};
    for (int step = 0; step < 150; ++step)
      both.step();
    both.finish();
  }
}

namespace {

constexpr int thread_pairs = 4;
constexpr int items_each = 250'000;

/// Waits as a coroutine does: for 1 ms, or now and then not at all, as if it were cancelled.
template <class T>
T& await(channel& asked, answer<T>& pending, std::minstd_rand& random) {
  struct idle final : listener {
    void wake() noexcept override {}
  } sleeper;

  if (!pending.ready()) {
    auto& events = *loop::current();
    bool gave_up = random() % 8 == 0;
    timer limit{events};
    limit.set(deadline_after(1ms), [&] { gave_up = true; });
    pending.watch(sleeper);
    while (!pending.ready() && !gave_up)
      events.run_once();
    if (!pending.ready())
      asked.tell(withdrawal{pending.ticket()});
    pending.unwatch();
  }
  return pending.get();
}

void produce(channel& queue, int first, std::atomic<int>& withdrawals) {
  std::minstd_rand random(first + 1);
  for (int next = first, end = first + items_each; next < end;) {
    numbers offered(std::min<int>(random() % 4 == 0 ? 5 : 1, end - next));
    std::iota(offered.begin(), offered.end(), next);
    sending pending{queue, items_of(offered)};
    const auto& outcome = await(queue, pending, random);
    next += static_cast<int>(outcome.accepted);
    withdrawals += outcome.end == status::withdrawn;
  }
}

void consume(channel& queue, int seed, numbers& got, std::atomic<int>& withdrawals) {
  std::minstd_rand random(seed + 2);
  for (auto end = status::ok; end != status::closed;) {
    receiving pending{queue, random() % 4 == 0 ? 5U : 1U};
    const auto& outcome = await(queue, pending, random);
    std::ranges::copy(numbers_of(outcome.items), std::back_inserter(got));
    end = outcome.end;
    withdrawals += end == status::withdrawn;
  }
}

bool keeps_each_producers_order(const numbers& got) {
  numbers last(thread_pairs, -1);
  return std::ranges::all_of(
      got, [&](int item) { return std::exchange(last[item / items_each], item) < item; });
}

} // namespace

TEST_CASE("a million items cross real threads that keep giving up, each exactly once") {
  registry home{roomy};
  const auto queue = new_channel(home, 64);
  std::vector<numbers> got(thread_pairs);
  std::atomic<int> sends_withdrawn = 0;
  std::atomic<int> receives_withdrawn = 0;

  std::vector<std::jthread> producers;
  std::vector<std::jthread> consumers;
  for (int n = 0; n < thread_pairs; ++n) {
    consumers.emplace_back([&, n] { consume(*queue, n, got[n], receives_withdrawn); });
    producers.emplace_back([&, n] { produce(*queue, n * items_each, sends_withdrawn); });
  }
  producers.clear();
  close(*queue);
  consumers.clear();

  numbers times_seen(thread_pairs * items_each);
  for (const auto& share : got) {
    CHECK(keeps_each_producers_order(share));
    for (const auto item : share)
      ++times_seen[item];
  }
  CHECK(std::ranges::count(times_seen, 1) == thread_pairs * items_each);
  CHECK(sends_withdrawn > 0);
  CHECK(receives_withdrawn > 0);
  CHECK(home.bytes() == local_channel::own_bytes);
}
