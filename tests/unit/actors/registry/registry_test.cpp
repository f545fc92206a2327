#include "../shared/fixture.hpp"

#include <doctest/doctest.h>

using troupe::value;
using namespace troupe::shared;
using namespace troupe::shared::testing;

namespace {

/// The refusal's message, or nothing if `held` went in.
std::string put(channel& holder, const channel_handle& held) {
  sending pending{holder, {value{"", {held}}}, wait_mode::immediate};
  return pending.get().refused ? pending.get().refused->message : "";
}

std::string name(const channel_handle& named) {
  return "#" + std::to_string(named->id());
}

/// Each holds the next.
std::vector<channel_handle> chain(registry& home, std::size_t length) {
  std::vector links{new_channel(home, 1)};
  while (links.size() < length) {
    auto next = new_channel(home, 1);
    put(*links.back(), next);
    links.push_back(std::move(next));
  }
  return links;
}

} // namespace

TEST_CASE("the registry refuses an entry past its limit, until one ends") {
  auto limits = roomy;
  limits.max_entries = 2;
  registry home{limits};
  const auto kept = new_channel(home, 1);
  auto dropped = new_channel(home, 1);
  const auto dropped_id = dropped->id();
  CHECK(std::get<refusal>(home.make<local_channel>(1)).message ==
        "there are already 2 Shared objects (shared.max_entries)");

  dropped.reset();
  CHECK(home.entries() == std::vector<std::shared_ptr<entry>>{kept});
  CHECK(new_channel(home, 1)->id() != dropped_id);
}

TEST_CASE("the byte limit holds on every write, and a refused batch changes nothing") {
  auto limits = roomy;
  limits.max_bytes = local_channel::own_bytes + 2 * footprint(items_of({1}).front());
  registry home{limits};
  auto queue = new_channel(home, 10);
  CHECK(std::get<refusal>(home.make<local_channel>(1)).why == refusal::kind::capacity);
  CHECK(home.count() == 1);

  CHECK(sending{*queue, items_of({1, 2, 3})}.get().refused->why == refusal::kind::capacity);
  CHECK(inspect(*queue).count == 0);
  CHECK(sending{*queue, items_of({1, 2})}.get().accepted == 2);
  CHECK(queue->bytes() == limits.max_bytes);
  CHECK(sending{*queue, items_of({3})}.get().refused);
  CHECK(receiving{*queue, 1}.get().end == status::ok);
  CHECK(sending{*queue, items_of({3})}.get().accepted == 1);

  queue.reset();
  CHECK(home.bytes() == 0);
}

TEST_CASE("a write that would close a cycle is refused, with the path") {
  registry home{roomy};
  const auto links = chain(home, 3);
  const auto [a, b, c] = std::tie(links[0], links[1], links[2]);
  const auto before = home.bytes();
  CHECK(put(*c, c) == "cycle would form: " + name(c) + " (inserting into " + name(c) + ")");
  CHECK(put(*c, a) == "cycle would form: " + name(a) + " → " + name(b) + " → " + name(c) +
                          " (inserting into " + name(c) + ")");
  CHECK(home.bytes() == before);

  CHECK(receiving{*b, 1}.get().end == status::ok);
  CHECK(put(*c, a).empty());
}

TEST_CASE("a reference counts for as long as any copy of it is held, by a waiter too") {
  registry home{roomy};
  const auto outer = new_channel(home, 1);
  const auto inner = new_channel(home, 1);
  CHECK(put(*outer, inner).empty());
  sending blocked{*outer, {value{"", {inner}}}};
  sending withdrawn{*outer, {value{"", {inner}}}};
  CHECK(receiving{*outer, 1}.get().end == status::ok);
  outer->tell(withdrawal{withdrawn.ticket()});
  CHECK(put(*inner, outer).starts_with("cycle would form"));

  CHECK(receiving{*outer, 1}.get().end == status::ok);
  CHECK(put(*inner, outer).empty());
}

TEST_CASE("a cycle search that passes its bounds refuses the write") {
  auto limits = roomy;
  std::string setting;
  SUBCASE("depth") {
    limits.cycle_search_depth = 3;
    setting = "depth";
  }
  SUBCASE("edges") {
    limits.cycle_search_edges = 3;
    setting = "edges";
  }
  registry home{limits};
  const auto links = chain(home, 5);
  const auto holder = new_channel(home, 2);
  CHECK(put(*holder, links[1]).empty());
  CHECK(put(*holder, links[0]) ==
        "cycle search bounds exceeded: shared.cycle_search_" + setting + " is 3");
}

TEST_CASE("an entry keeps what it holds, and a long chain ends without deep recursion") {
  registry home{roomy};
  auto head = chain(home, 50'000).front();
  CHECK(home.count() == 50'000);
  head.reset();
  CHECK(home.count() == 0);
  CHECK(home.bytes() == 0);
}

TEST_CASE("shutdown closes the channels that exist, and not those made after it") {
  registry home{roomy};
  const auto old = new_channel(home, 1);
  receiving blocked{*old, 1};
  home.close_all();
  CHECK(blocked.get().end == status::closed);

  const auto fresh = new_channel(home, 1);
  home.close_all();
  CHECK(sending{*fresh, items_of({1})}.get().end == status::ok);
}

TEST_CASE("an entry may outlive the registry") {
  auto home = std::make_unique<registry>(roomy);
  const auto queue = new_channel(*home, 1);
  home.reset();
  CHECK(sending{*queue, items_of({1})}.get().end == status::ok);
}

TEST_CASE("a name reaches what its entry holds, and not what holds it") {
  registry home{roomy};
  const auto links = chain(home, 4);
  CHECK_FALSE(home.is_reachable_by_name(*links[3]));
  links[1]->rename("second");
  CHECK_FALSE(home.is_reachable_by_name(*links[0]));
  CHECK(home.is_reachable_by_name(*links[1]));
  CHECK(home.is_reachable_by_name(*links[3]));
}
