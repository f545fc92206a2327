#include "actors/core/spread_counter.hpp"

#include <doctest/doctest.h>

#include <thread>
#include <vector>

using namespace troupe;

TEST_CASE("a spread counter loses no count, with more threads than it has shares") {
  spread_counter count;
  std::vector<std::jthread> threads(100);
  for (auto& each : threads)
    each = std::jthread{[&] {
      for (int round = 0; round < 1000; ++round) {
        count.add(3);
        count.add(-1);
      }
    }};
  threads.clear();
  CHECK(count.get() == 200'000);
}
