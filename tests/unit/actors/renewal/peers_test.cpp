#include "actors/renewal/peers.hpp"

#include "../shared/fixture.hpp"
#include "actors/renewal/protocol.hpp"

#include <doctest/doctest.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <deque>
#include <numeric>
#include <random>
#include <thread>

namespace troupe::renewal {
namespace {

using namespace shared::testing;
using namespace std::string_literals;

std::pair<descriptor, descriptor> socket_pair() {
  std::array<int, 2> ends{};
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  return {descriptor{ends[0]}, descriptor{ends[1]}};
}

struct server {
  explicit server(shared::server_number number) : entries{roomy, loop::current(), number} {}

  void follow(server& older) {
    auto [its_end, own_end] = socket_pair();
    older.others.add_successor(std::move(its_end));
    others.follow(std::move(own_end));
  }

  channel_handle open(const std::string& key) {
    answer<names::claimed> pending;
    entries.keys().tell(names::claim{key, {entries.server(), 1}, pending.ask()});
    if (pending.get().end == names::verdict::bound)
      return std::static_pointer_cast<channel>(pending.get().target);
    auto made = new_channel(entries, 3);
    entries.keys().tell(names::settle{key, made});
    return made;
  }

  shared::registry entries;
  peers others{entries, [](const std::string&) {}};
};

/// Sends one number, and takes the question back at once if `is_impatient`. Says whether it went
/// in.
bool send_number(channel& target, int number, bool is_impatient) {
  sending pending{target, items_of({number})};
  if (is_impatient)
    target.tell(shared::withdrawal{pending.give_up()});
  return pending.get().accepted == 1;
}

TEST_CASE("a channel that moves down a chain of servers under load loses and doubles nothing") {
  constexpr int servers = 4;
  constexpr int each = 400;
  std::deque<server> chain;
  std::array<numbers, servers> received;
  {
    std::vector<std::jthread> threads;
    for (int index = 0; index < servers; ++index) {
      auto& newest = chain.emplace_back(index + 1);
      if (index > 0)
        newest.follow(chain[index - 1]);
      const auto items = newest.open("items");
      threads.emplace_back([items, index] {
        std::mt19937 random(index);
        for (int number = index * each; number < (index + 1) * each;)
          number += send_number(*items, number, random() % 2 == 0) ? 1 : 0;
      });
      threads.emplace_back([items, index, &own = received.at(index)] {
        std::mt19937 random(index + servers);
        while (own.size() < each) {
          receiving pending{*items, std::min<std::size_t>(1 + random() % 3, each - own.size())};
          if (random() % 2 == 0)
            items->tell(shared::withdrawal{pending.give_up()});
          std::ranges::copy(numbers_of(pending.get().items), std::back_inserter(own));
        }
      });
      if (index > 0)
        chain[index - 1].others.hand_over();
    }
  }
  numbers all;
  for (const auto& own : received)
    all.insert(all.end(), own.begin(), own.end());
  std::ranges::sort(all);
  numbers sent(std::size_t{servers} * each);
  std::iota(sent.begin(), sent.end(), 0);
  CHECK(all == sent);
  CHECK(chain.front().open("items")->is_away());
  CHECK_FALSE(chain.back().open("items")->is_away());
}

std::string number(std::uint64_t value, std::size_t size = 8) {
  return {reinterpret_cast<const char*>(&value), size};
}

std::string text(const std::string& content) {
  return number(content.size()) + content;
}

std::string hello(std::uint32_t version) {
  return text('\0' + number(version, 4) + number(1));
}

/// What version 1 sends to hand over the name "c", for a channel of 3 that holds "42".
std::string sample_handover() {
  const auto no_answer = "\1"s + number(0) + '\0';
  const auto the_channel = '\1' + number(7) + '\37' + number(3) + number(0) + text("");
  const auto item = text("42") + number(0) + '\1';
  return text("\5") +
         text(no_answer + '\0' + '\6' + number(1) + text("c") + the_channel + number(0)) +
         text(no_answer + the_channel + '\10' + number(1) + item + number(0) + '\0');
}

/// Has a new server follow one that says `bytes`, and then ends.
void follow_sender_of(server& successor, const std::string& bytes) {
  auto [its_end, own_end] = socket_pair();
  REQUIRE(std::cmp_equal(write(its_end.get(), bytes.data(), bytes.size()), bytes.size()));
  shutdown(its_end.get(), SHUT_WR);
  successor.others.follow(std::move(own_end));
  for (std::array<char, 256> unread{}; read(its_end.get(), unread.data(), unread.size()) > 0;) {
  }
  successor.others.flush();
}

TEST_CASE("version 1 of the handover is understood") {
  server successor{2};
  follow_sender_of(successor, hello(1) + sample_handover());
  const auto items = successor.open("c");
  CHECK(items->id() == 7);
  CHECK(numbers_of(receiving{*items, 2, shared::wait_mode::immediate}.get().items) == numbers{42});
}

TEST_CASE("a server of another version is refused") {
  server successor{2};
  CHECK_THROWS_WITH(follow_sender_of(successor, hello(99)), doctest::Contains("version 99"));
}

TEST_CASE("whatever a damaged server sends, its successor goes on with entries that work") {
  const auto level = spdlog::get_level();
  spdlog::set_level(spdlog::level::off);
  const auto sample = sample_handover();
  for (std::size_t place = 0; place < sample.size(); ++place)
    for (const char flipped : {'\1', '\377'}) {
      auto damaged = sample;
      damaged[place] ^= flipped;
      server successor{2};
      follow_sender_of(successor, hello(1) + damaged);
      CHECK(send_number(*successor.open("new"), 1, false));
    }
  spdlog::set_level(level);
}

} // namespace
} // namespace troupe::renewal
