#include "actors/shared/waiters.hpp"

#include <doctest/doctest.h>

#include <array>

using namespace troupe::shared;

namespace {

struct waiter {
  struct {
    const int* place;

    [[nodiscard]] const void* ticket() const noexcept { return place; }
  } respond;
};

} // namespace

TEST_CASE("a waiter can withdraw whether it came before or after another did, and order is kept") {
  const std::array places{0, 1, 2, 3, 4, 5};
  waiters<waiter> line;
  const auto join = [&](std::size_t which) { line.push({{&places.at(which)}}); };
  const auto leave = [&](std::size_t which) {
    return line.withdraw({&places.at(which)}).has_value();
  };

  CHECK_FALSE(leave(0));
  join(0);
  join(1);
  join(2);
  CHECK(leave(1));
  join(3);
  join(4);
  CHECK(*line.pop().respond.place == 0);
  CHECK_FALSE(leave(0));
  CHECK(leave(3));
  join(5);
  join(0);
  CHECK(*line.pop().respond.place == 2);
  CHECK(*line.pop().respond.place == 4);
  CHECK(*line.pop().respond.place == 5);
  CHECK(leave(0));
  CHECK(line.empty());
}
