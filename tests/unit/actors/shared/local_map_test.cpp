#include "actors/shared/local_map.hpp"

#include "fixture.hpp"

#include <doctest/doctest.h>

using namespace troupe;
using namespace troupe::shared;
using namespace troupe::shared::testing;

namespace {

bool put(map& target, const value& content, instant expires = never) {
  answer<map::written> pending;
  target.tell(map::write{1, std::make_shared<value>(content), {}, expires, pending.ask()});
  return pending.get().applied;
}

} // namespace

TEST_CASE("a map at the byte limit takes an overwrite that does not grow") {
  auto tight = roomy;
  tight.max_bytes = local_map::own_bytes + local_map::key_bytes + footprint({"ab", {}});
  registry home{tight};
  const auto table = std::get<0>(home.make<local_map>(std::nullopt, home.timer_loop()));
  CHECK(put(*table, {"ab", {}}));
  CHECK(table->read_now(1).value()->bytes == "ab");
  CHECK(put(*table, {"cd", {}}));
  CHECK_FALSE(put(*table, {"efg", {}}));
  CHECK(table->read_now(1).value()->bytes == "cd");
}

TEST_CASE("an expired key lets go of its handles unread, even after a read") {
  registry home{roomy};
  const auto table = std::get<0>(home.make<local_map>(std::nullopt, home.timer_loop()));
  REQUIRE(put(*table, {"", {new_channel(home, 1)}}, deadline_after(5ms)));
  std::ignore = table->read_now(1);
  while (table->bytes() > local_map::own_bytes)
    home.timer_loop()->run_once();
  CHECK(home.count() == 1);
}

TEST_CASE("what a reader still holds is not changed by its next read") {
  registry home{roomy};
  const auto first = std::get<0>(home.make<local_map>(std::nullopt, home.timer_loop()));
  const auto second = std::get<0>(home.make<local_map>(std::nullopt, home.timer_loop()));
  REQUIRE(put(*first, {"ab", {}}));
  REQUIRE(put(*second, {"cd", {}}));
  // The second round is answered from the thread's cache.
  for (int round = 0; round < 2; ++round) {
    const auto held = first->read_now(1).value();
    CHECK(second->read_now(1).value()->bytes == "cd");
    CHECK(held->bytes == "ab");
    CHECK(first->read_now("1").value() == nullptr);
  }
}
