#include "config/cron.hpp"

#include "config/quantity.hpp"
#include "config/text.hpp"

#include <cctz/time_zone.h>

#include <array>
#include <map>
#include <sstream>
#include <stdexcept>

namespace troupe {
namespace {

using std::chrono::sys_seconds;

struct cron_field {
  const char* name;
  std::size_t least;
  std::size_t most;
  /// Three letters and a space for each value, from the least.
  std::string_view words{};

  [[noreturn]] void refuse(std::string_view text) const {
    throw std::invalid_argument{std::string{"expected "} + name + " from " + std::to_string(least) +
                                " to " + std::to_string(most) +
                                ", a rising range or *, each with any /STEP, got " +
                                in_quotes(text)};
  }

  [[nodiscard]] std::optional<std::size_t> value(std::string_view text) const {
    if (const auto place = words.find(text); text.size() == 3 && place % 4 == 0)
      return least + place / 4;
    const auto number = parse_count(text);
    return number >= least && number <= most ? number : std::nullopt;
  }

  [[nodiscard]] std::bitset<64> parse(std::string_view list) const {
    std::bitset<64> chosen;
    if (list.ends_with(','))
      refuse(list);
    while (!list.empty()) {
      const auto item = take_until(list, ',');
      const auto range = item.substr(0, item.find('/'));
      const auto step = range == item ? 1 : parse_count(item.substr(range.size() + 1)).value_or(0);
      const auto first = range == "*" ? least : value(range.substr(0, range.find('-')));
      auto last = range == "*" ? most : value(range.substr(range.find('-') + 1));
      if (first > 0U && last == 0U && range.ends_with("-sun"))
        last = most;
      if (!first || !last || *first > *last || step == 0)
        refuse(item);
      for (auto each = *first; each <= *last; each += std::min<std::size_t>(step, 64))
        chosen.set(each);
    }
    return chosen;
  }
};

std::string without_macro(const std::string& text) {
  static const std::map<std::string, std::string> macros{
      {"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
      {"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},    {"@midnight", "0 0 * * *"},
      {"@hourly", "0 * * * *"}};
  const auto found = macros.find(text);
  return found == macros.end() ? text : found->second;
}

// The library keeps each zone that it has loaded.
cctz::time_zone zone_named(const std::string& name) {
  cctz::time_zone found;
  if (!name.empty() && (name.find_first_of(".:") != std::string::npos || name.starts_with('/') ||
                        !cctz::load_time_zone(name, &found)))
    throw std::invalid_argument{"expected a time zone such as Europe/Kyiv, got " + in_quotes(name)};
  return found;
}

int weekday_of(cctz::civil_day day) {
  return (static_cast<int>(cctz::get_weekday(day)) + 1) % 7;
}

} // namespace

cron::cron(std::string_view expression, std::string zone) : zone_{std::move(zone)} {
  zone_named(zone_);
  std::istringstream text{without_macro(lower_case(trimmed(expression)))};
  std::array<std::string, 6> fields;
  for (auto& each : fields)
    text >> each;
  if (fields[4].empty() || !fields[5].empty())
    throw std::invalid_argument{"expected five fields, or a macro such as @daily, got " +
                                in_quotes(expression)};

  minutes_ = cron_field{"minutes", 0, 59}.parse(fields[0]);
  hours_ = cron_field{"hours", 0, 23}.parse(fields[1]);
  days_ = cron_field{"days", 1, 31}.parse(fields[2]);
  months_ = cron_field{"months", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec "}.parse(
      fields[3]);
  weekdays_ = cron_field{"weekdays", 0, 7, "sun mon tue wed thu fri sat "}.parse(fields[4]);
  weekdays_[0] = weekdays_[0] || weekdays_[7];
  is_either_day_ = fields[2] != "*" && fields[4] != "*";
  is_wildcard_ = fields[0].starts_with('*') || fields[1].starts_with('*');

  // A leap year has every date, and each month has every weekday.
  for (cctz::civil_day day{2000}; day.year() == 2000; ++day)
    if (matches_day(day.month(), day.day(), weekday_of(day)))
      return;
  throw std::invalid_argument{in_quotes(expression) + " names a date that never comes"};
}

bool cron::matches_day(int month, int day, int weekday) const {
  return months_[month] &&
         (is_either_day_ ? days_[day] || weekdays_[weekday] : days_[day] && weekdays_[weekday]);
}

sys_seconds cron::next(sys_seconds after) const {
  using std::chrono::minutes;
  const auto zone = zone_named(zone_);
  const auto matches_hour = [this](cctz::civil_minute time) {
    return hours_[time.hour()] &&
           matches_day(time.month(), time.day(), weekday_of(cctz::civil_day{time}));
  };
  // No zone's clocks move by less than a quarter of an hour.
  const auto step_from = [&](cctz::civil_minute time) {
    return matches_hour(time) ? 1 : 15 - time.minute() % 15;
  };

  if (is_wildcard_)
    for (sys_seconds moment = std::chrono::floor<minutes>(after) + minutes{1};;) {
      const cctz::civil_minute time{cctz::convert(moment, zone)};
      if (matches_hour(time) && minutes_[time.minute()])
        return moment;
      moment += minutes{step_from(time)};
    }
  for (cctz::civil_minute time{cctz::convert(after, zone)};; time += step_from(time)) {
    if (!matches_hour(time) || !minutes_[time.minute()])
      continue;
    const auto found = zone.lookup(cctz::civil_second{time});
    if (const auto moment = found.kind == found.SKIPPED ? found.trans : found.pre; moment > after)
      return moment;
  }
}

} // namespace troupe
