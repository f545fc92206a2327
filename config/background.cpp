#include "config/background.hpp"

#include "config/cron.hpp"
#include "config/settings_error.hpp"
#include "config/stores.hpp"
#include "config/text.hpp"

#include <algorithm>
#include <array>

namespace troupe {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_threads = 1024;

bool is_given(const std::string& text) {
  return !text.empty();
}

bool is_php_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '_' || each == '\\' || each >= 0x80;
  });
}

/// Unlike `as::list`, it keeps commas and empty items.
field words(std::vector<std::string>& member) {
  auto result = as::list(member, "words", is_given);
  result.read = [&member](const written& value) {
    member = value.items;
    return value.text.empty();
  };
  return result;
}

} // namespace

bool is_callable_name(std::string_view text) {
  constexpr std::size_t longest = 512;
  const auto colons = text.find("::");
  return text.size() <= longest && is_php_name(text.substr(0, colons)) &&
         (colons == std::string_view::npos || is_php_name(text.substr(colons + 2)));
}

std::vector<setting> queue_table(queue_settings& queue, const std::string& key) {
  // clang-format off
  return {
    {key + ".concurrency", "", as::count(queue.concurrency, 0, most_threads),
     queue.name == schedules_queue ? "4" : "1",
     "Jobs at once, each on a thread of its own. With 0, this daemon only pushes."},
    {key + ".attempts", "", as::count(queue.attempts, 1, 1'000'000), "5",
     "How often a job is tried before it is a dead letter."},
    {key + ".backoff", "", as::duration(queue.backoff, 0ms, 1s), "5s",
     "The pause after a job's first failure. It doubles with each further one."},
    {key + ".max_backoff", "", as::duration(queue.max_backoff, 0ms, 1s), "1h", "The longest such pause."},
    {key + ".timeout", "", as::duration(queue.timeout, 0ms, 1s), "1h",
     "How long an attempt may take, by the clock. 0 is no limit."},
  };
  // clang-format on
}

std::vector<setting> jobs_redis_table(store_settings& store, const std::string& key) {
  auto rows = store_table(store, key);
  std::erase_if(rows, [](const setting& row) { return row.name() == "match"; });
  return rows;
}

std::vector<setting> schedule_table(schedule_settings& schedule, const std::string& key) {
  // clang-format off
  return {
    {key + ".call", "", as::text(schedule.call, "a function, Class::method or a class", is_callable_name),
     "", "What to run, as a job names it."},
    {key + ".cron", "", as::text(schedule.cron, "a cron expression", is_given), "",
     "When: five fields, or a macro such as `@daily`."},
    {key + ".zone", "", as::text(schedule.zone, "a time zone", is_given), "UTC", "The time zone of `cron`."},
    {key + ".catch_up", "", as::duration(schedule.catch_up, 1s, 1s), "5m",
     "How late a `cron` run may still start, when no daemon was there on time."},
    {key + ".every", "", as::duration(schedule.every, 1ms, 1s), "",
     "In place of `cron`: the time from the start of one run to the next."},
    {key + ".pause", "", as::duration(schedule.pause, 1ms, 1s), "",
     "In place of `cron`: the time from the end of one run to the next."},
    {key + ".initial_delay", "", as::duration(schedule.initial_delay, 0ms, 1s), "0",
     "The time before the first run of those two."},
    {key + ".name", "", as::text(schedule.name, "text", is_given), "",
     "What logs and metrics call it. By default that is `call`."},
    {key + ".scan", "", as::path(schedule.scan), "",
     "In place of `call`: a PHP file or a directory, whose `#[Scheduled]` methods are run."},
  };
  // clang-format on
}

void complete_schedule(schedule_settings& schedule) {
  const auto require = [&](bool holds, const char* otherwise) {
    if (!holds)
      throw settings_error{schedule.origin, otherwise};
  };
  const bool scans = !schedule.scan.empty();
  const bool is_cron = !schedule.cron.empty();
  const auto triggers =
      std::ranges::count(std::array{is_cron, schedule.every > 0s, schedule.pause > 0s}, true);
  require(scans == schedule.call.empty(), "give either call or scan");
  require(scans || triggers == 1, "give one of cron, every and pause");
  require(!scans || (triggers == 0 && schedule.name.empty()),
          "scan goes only with zone and catch_up");
  require(is_cron || scans || (schedule.zone.empty() && schedule.catch_up == 0s),
          "zone and catch_up go with cron");
  require(schedule.initial_delay == 0s || !(is_cron || scans),
          "initial_delay goes with every or pause");
  try {
    std::ignore = cron{is_cron ? schedule.cron : "@daily", schedule.zone};
  } catch (const std::invalid_argument& fault) {
    throw settings_error{schedule.origin, fault.what()};
  }
  if (schedule.catch_up == 0s && (is_cron || scans))
    schedule.catch_up = 5min;
  if (schedule.name.empty())
    schedule.name = schedule.call;
}

std::vector<setting> service_table(service_settings& service, const std::string& key) {
  // clang-format off
  return {
    {key + ".script", "", as::path(service.script), "", "A PHP file that is kept running."},
    {key + ".class", "", as::text(service.class_name, "a class's name", is_php_name), "",
     "In place of `script`: a `Process` or a `Daemon`."},
    {key + ".arguments", "", words(service.arguments), "", "What follows the script in `$argv`."},
    {key + ".replicas", "", as::count(service.replicas, 1, most_threads), "1",
     "Copies of the script at once, each on a thread of its own."},
    {key + ".restart", "", as::choice(service.restart, {"always", "on_failure", "never"}), "",
     "When it is started again. The default is `always` for a script, and `on_failure` for a class."},
    {key + ".backoff", "", as::duration(service.backoff, 1ms, 1s), "1s",
     "The pause before that. It doubles with each failure in a row, up to 30 s."},
    {key + ".name", "", as::text(service.name, "text", is_given), "",
     "What logs and metrics call it. By default that is the file's name, or the class."},
  };
  // clang-format on
}

void complete_service(service_settings& service) {
  const auto require = [&](bool holds, const char* otherwise) {
    if (!holds)
      throw settings_error{service.origin, otherwise};
  };
  const bool is_script = !service.script.empty();
  require(is_script == service.class_name.empty(), "give either script or class");
  require(is_script || (service.replicas <= 1 && service.arguments.empty()),
          "replicas and arguments go with script; a Daemon has its own $replicas");
  service.class_name.erase(0, service.class_name.find_first_not_of('\\'));
  service.replicas = std::max<std::size_t>(service.replicas, 1);
  if (service.restart.empty())
    service.restart = is_script ? "always" : "on_failure";
  if (service.backoff == 0s)
    service.backoff = 1s;
  if (service.name.empty())
    service.name = is_script ? service.script.filename().native() : service.class_name;
}

} // namespace troupe
