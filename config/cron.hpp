/// A cron expression in a time zone.
/// Thread: any; not changed once made.
#pragma once

#include <bitset>
#include <chrono>
#include <string>
#include <string_view>

namespace troupe {

class cron {
public:
  /// An empty zone is UTC. Throws `std::invalid_argument`, which says what is wrong.
  cron(std::string_view expression, std::string zone);

  /// The first match that is strictly later. When the clocks change, a fixed time of day comes
  /// once: its first time if it is repeated, and just after the gap if it is skipped. An expression
  /// whose minute or hour starts with `*` follows real time.
  [[nodiscard]] std::chrono::sys_seconds next(std::chrono::sys_seconds after) const;

private:
  using values = std::bitset<64>;

  [[nodiscard]] bool matches_day(int month, int day, int weekday) const;

  values minutes_;
  values hours_;
  values days_;
  values months_;
  values weekdays_;
  bool is_either_day_ = false;
  bool is_wildcard_ = false;
  std::string zone_;
};

} // namespace troupe
