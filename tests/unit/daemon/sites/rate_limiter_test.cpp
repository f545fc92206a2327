#include "daemon/sites/rate_limiter.hpp"

#include <doctest/doctest.h>

#include <cstring>

namespace troupe {
namespace {

TEST_CASE("rate limiter: past its bound, it forgets the oldest address and no other") {
  rate_limiter rates;
  const auto refuses = [&rates](std::size_t number) {
    ip_address client{};
    std::memcpy(client.data(), &number, sizeof number);
    return rates.count(client, 1, std::chrono::minutes{1}, {}).has_value();
  };
  for (std::size_t number = 0; number <= rate_limiter::most_addresses; ++number)
    refuses(number);
  CHECK(refuses(1));
  CHECK_FALSE(refuses(0));
}

} // namespace
} // namespace troupe
