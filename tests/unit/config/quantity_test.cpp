#include "config/quantity.hpp"

#include <doctest/doctest.h>

#include <random>

using namespace troupe;

TEST_CASE("sizes read as people write them") {
  CHECK(parse_size("524288") == 524'288);
  CHECK(parse_size("64MiB") == 67'108'864);
  CHECK(parse_size("64 mib") == 67'108'864);
  CHECK(parse_size("64M") == 67'108'864);
  CHECK(parse_size("64MB") == 64'000'000);
  CHECK(parse_size("1.5KiB") == 1536);
}

TEST_CASE("times read as people write them, and need a unit") {
  CHECK(parse_duration("250ms") == 250);
  CHECK(parse_duration("1.1 s") == 1100);
  CHECK(parse_duration("2m") == 120'000);
  CHECK(parse_duration("1H") == 3'600'000);
  CHECK(parse_duration("0") == 0);
  CHECK(!parse_duration("10"));
}

TEST_CASE("what is not plainly a quantity is refused") {
  for (const std::string text : {"", "-1", "1,000", "1.000", "1e3", "0x10", "MiB", "1.2.3s", "1s 2",
                                 "nan", "18446744073709551616", "99999999999TiB", "0.0001s"}) {
    CAPTURE(text);
    CHECK(!parse_count(text));
    CHECK(!parse_size(text));
    CHECK(!parse_duration(text));
  }
}

TEST_CASE("a printed quantity reads back the same") {
  CHECK(format_size(67'108'864) == "64MiB");
  CHECK(format_duration(90'000) == "90s");

  std::mt19937_64 random{1}; // NOLINT(bugprone-random-generator-seed): a failure must repeat
  for (int round = 0; round < 500; ++round) {
    const auto number = random() % 5000;
    const auto bytes = number << random() % 36;
    CHECK(parse_size(format_size(bytes)) == bytes);
    CHECK(parse_duration(format_duration(number * 500)) == number * 500);
  }
}
