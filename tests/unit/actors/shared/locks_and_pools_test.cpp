#include "actors/shared/mutex.hpp"
#include "actors/shared/resource_pool.hpp"
#include "fixture.hpp"

#include <doctest/doctest.h>

#include <thread>

namespace troupe::shared {
namespace {

using lock_status = fiber_lock::status;

struct locking : answer<fiber_lock::grant> {
  locking(const mutex& target, const int& who) {
    target.lock().tell(fiber_lock::acquire{
        {{0, reinterpret_cast<std::uintptr_t>(&who)}}, wait_mode::blocking, ask()});
  }
};

struct acquiring : answer<resource_pool::grant> {
  acquiring(resource_pool& target, const resource_pool::owner& who) {
    target.tell(resource_pool::acquire{who, wait_mode::blocking, ask()});
  }
};

resource_pool::owner new_owner() {
  return std::make_shared<slot_owner>(thread_name{"test"}, [] {});
}

TEST_CASE("a lock refuses the wait that would close a cycle, and only that one") {
  registry home{testing::roomy};
  const auto left = std::get<0>(home.make<mutex>());
  const auto right = std::get<0>(home.make<mutex>());
  const std::array<int, 3> who{};
  CHECK(locking{*left, who[0]}.get().end == lock_status::taken);
  CHECK(locking{*right, who[1]}.get().end == lock_status::taken);
  locking first{*left, who[2]};
  locking second{*left, who[1]};
  CHECK(locking{*right, who[0]}.get().end == lock_status::cycle);

  left->lock().release();
  CHECK(first.get().end == lock_status::taken);
  CHECK(locking{*right, who[2]}.get().end == lock_status::cycle);

  left->lock().tell(withdrawal{second.ticket()});
  CHECK(second.get().end == lock_status::withdrawn);
  locking third{*right, who[2]};
  CHECK_FALSE(third.ready());
  right->lock().release();
  CHECK(third.get().end == lock_status::taken);
  CHECK(home.totals().deadlocks == 2);
}

TEST_CASE("a lock lets one thread in at a time") {
  registry home{testing::roomy};
  const auto guard = std::get<0>(home.make<mutex>());
  int total = 0;
  {
    std::array<std::jthread, 4> threads;
    for (auto& each : threads)
      each = std::jthread{[&] {
        for (int round = 0; round < 2000; ++round)
          if (locking{*guard, round}.get().end == lock_status::taken) {
            ++total;
            guard->lock().release();
          }
      }};
  }
  CHECK(total == 8000);
}

TEST_CASE("a waiter gets another thread's idle slot only once that is destroyed") {
  registry home{testing::roomy};
  const auto pool = std::get<0>(home.make<resource_pool>(1U, 0ms));
  const auto here = new_owner();
  const auto there = new_owner();
  const auto slot = acquiring{*pool, there}.get().slot;
  acquiring first{*pool, here};
  acquiring second{*pool, there};
  pool->tell(resource_pool::put_back{there, slot});
  CHECK(there->take().value_or(slot_owner::order{}).slot == slot);
  CHECK_FALSE(first.ready());

  pool->tell(resource_pool::drop{there, slot});
  CHECK(first.get().is_new);
  CHECK_FALSE(second.ready());

  pool->tell(resource_pool::leave{here});
  CHECK(second.get().is_new);

  acquiring third{*pool, there};
  pool->shut_down();
  CHECK(third.get().end == resource_pool::status::closed);
}

} // namespace
} // namespace troupe::shared
