#include "config/cron.hpp"

#include <doctest/doctest.h>

#include <array>
#include <ctime>
#include <stdexcept>
#include <vector>

using namespace troupe;

namespace {

using times = std::vector<std::string>;

constexpr auto layout = "%Y-%m-%d %H:%M";

/// Both `after` and the answer are in UTC.
times runs_of(const char* expression, const char* after, std::size_t count, const char* zone = "") {
  const cron schedule{expression, zone};
  std::tm parts{};
  REQUIRE(strptime(after, layout, &parts) != nullptr);
  std::chrono::sys_seconds moment{std::chrono::seconds{timegm(&parts)}};
  times found;
  while (found.size() < count) {
    moment = schedule.next(moment);
    const std::time_t seconds = moment.time_since_epoch().count();
    std::array<char, 32> text{};
    found.emplace_back(text.data(),
                       std::strftime(text.data(), text.size(), layout, gmtime_r(&seconds, &parts)));
  }
  return found;
}

/// The days of June 2026 on which it runs. The first is a Monday.
std::vector<int> days_of(const char* expression) {
  std::vector<int> days;
  for (const auto& each : runs_of(expression, "2026-05-31 23:59", 31))
    if (each.starts_with("2026-06"))
      days.push_back(std::stoi(each.substr(8)));
  return days;
}

} // namespace

TEST_CASE("a cron's next run is strictly later") {
  CHECK(runs_of("* * * * *", "2026-12-31 23:58", 2) ==
        times{"2026-12-31 23:59", "2027-01-01 00:00"});
  CHECK(runs_of("30 4 * * *", "2026-06-01 04:30", 1) == times{"2026-06-02 04:30"});
  CHECK(cron{"* * * * *", ""}
            .next(std::chrono::sys_seconds{std::chrono::seconds{119}})
            .time_since_epoch()
            .count() == 120);
}

TEST_CASE("a cron field is a list of values and ranges, with steps") {
  CHECK(runs_of("7,10-30/10,*/45 3 * * *", "2026-06-01 00:00", 6) ==
        times{"2026-06-01 03:00", "2026-06-01 03:07", "2026-06-01 03:10", "2026-06-01 03:20",
              "2026-06-01 03:30", "2026-06-01 03:45"});
  CHECK(runs_of("5/10 * * * *", "2026-06-01 00:00", 2) ==
        times{"2026-06-01 00:05", "2026-06-01 01:05"});
  CHECK(runs_of(" 0\t0 1 FEB,nov * ", "2026-06-01 00:00", 2) ==
        times{"2026-11-01 00:00", "2027-02-01 00:00"});
  CHECK(runs_of("0 0 29 2 *", "2096-03-01 00:00", 1) == times{"2104-02-29 00:00"});
}

TEST_CASE("Sunday is 0, 7 or sun, at either end of a range") {
  for (const auto* each : {"0 0 * * 0", "0 0 * * 7", "0 0 * * SUN", "0 0 * * sun-sun", "@weekly"})
    CHECK_MESSAGE((days_of(each) == std::vector{7, 14, 21, 28}), std::string{each});
  CHECK(days_of("0 0 * * sat-sun") == std::vector{6, 7, 13, 14, 20, 21, 27, 28});
  CHECK(days_of("0 0 * * sun-mon") == std::vector{1, 7, 8, 14, 15, 21, 22, 28, 29});
}

TEST_CASE("a day or a weekday will do, when both are restricted") {
  CHECK(days_of("0 0 13 * fri") == std::vector{5, 12, 13, 19, 26});
  CHECK(days_of("0 0 */10 * fri") == std::vector{1, 5, 11, 12, 19, 21, 26});
  CHECK(days_of("0 0 13 * *") == std::vector{13});
}

TEST_CASE("cron's macros") {
  for (const auto& [macro, first] : {std::pair{"@hourly", "2026-06-10 13:00"},
                                     {"@Daily", "2026-06-11 00:00"},
                                     {"@midnight", "2026-06-11 00:00"},
                                     {"@monthly", "2026-07-01 00:00"},
                                     {"@yearly", "2027-01-01 00:00"},
                                     {"@ANNUALLY", "2027-01-01 00:00"}})
    CHECK(runs_of(macro, "2026-06-10 12:00", 1) == times{first});
}

// In 2026 Berlin's clocks go from 02:00 to 03:00 on 29 March, and from 03:00 to 02:00 on 25
// October, both at 01:00 UTC.

TEST_CASE("a fixed time that the clocks skip runs once, just after the gap") {
  CHECK(runs_of("30 2 * * *", "2026-03-28 00:00", 3, "Europe/Berlin") ==
        times{"2026-03-28 01:30", "2026-03-29 01:00", "2026-03-30 00:30"});
  CHECK(runs_of("0,30 2,3 * * *", "2026-03-29 00:00", 3, "Europe/Berlin") ==
        times{"2026-03-29 01:00", "2026-03-29 01:30", "2026-03-30 00:00"});
  // Santiago skips midnight itself.
  CHECK(runs_of("@daily", "2026-09-05 12:00", 2, "America/Santiago") ==
        times{"2026-09-06 04:00", "2026-09-07 03:00"});
}

TEST_CASE("a fixed time that the clocks repeat runs only the first time") {
  CHECK(runs_of("30 2 * * *", "2026-10-24 12:00", 2, "Europe/Berlin") ==
        times{"2026-10-25 00:30", "2026-10-26 01:30"});
  CHECK(runs_of("30 2 * * *", "2026-10-25 01:10", 1, "Europe/Berlin") == times{"2026-10-26 01:30"});
}

TEST_CASE("a wildcard follows real time when the clocks change") {
  CHECK(runs_of("*/30 * * * *", "2026-03-29 00:00", 3, "Europe/Berlin") ==
        times{"2026-03-29 00:30", "2026-03-29 01:00", "2026-03-29 01:30"});
  CHECK(runs_of("@hourly", "2026-10-24 23:30", 3, "Europe/Berlin") ==
        times{"2026-10-25 00:00", "2026-10-25 01:00", "2026-10-25 02:00"});
  CHECK(runs_of("*/30 2 * * *", "2026-03-28 12:00", 1, "Europe/Berlin") ==
        times{"2026-03-30 00:00"});
  CHECK(runs_of("*/30 2 * * *", "2026-10-24 12:00", 4, "Europe/Berlin") ==
        times{"2026-10-25 00:00", "2026-10-25 00:30", "2026-10-25 01:00", "2026-10-25 01:30"});
}

TEST_CASE("a zone may be off the hour") {
  CHECK(runs_of("*/20 9 * * *", "2026-06-01 00:00", 2, "Asia/Kathmandu") ==
        times{"2026-06-01 03:15", "2026-06-01 03:35"});
}

TEST_CASE("what is not in cron's dialect is refused") {
  for (const std::string text : {"",
                                 "* * * *",
                                 "* * * * * *",
                                 "@reboot",
                                 "60 * * * *",
                                 "* 24 * * *",
                                 "* * 0 * *",
                                 "* * 32 * *",
                                 "* * * 13 *",
                                 "* * * * 8",
                                 "5-1 * * * *",
                                 "*/0 * * * *",
                                 "*/ * * * *",
                                 "1, * * * *",
                                 ",1 * * * *",
                                 "1- * * * *",
                                 "-1 * * * *",
                                 "1-2-3 * * * *",
                                 "* * ? * *",
                                 "* * L * *",
                                 "* * * * 1#2",
                                 "* * * * monday",
                                 "5-sun * * * *",
                                 "* * * jan-sun *",
                                 "0 0 30 2 *"}) {
    CAPTURE(text);
    CHECK_THROWS_AS(cron(text, ""), std::invalid_argument);
  }
  for (const std::string zone : {"Mars/Olympus", "Europe", "../zoneinfo/UTC", "/etc/localtime"}) {
    CAPTURE(zone);
    CHECK_THROWS_AS(cron("@daily", zone), std::invalid_argument);
  }
}
