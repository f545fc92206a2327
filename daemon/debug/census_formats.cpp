#include "daemon/debug/census_formats.hpp"

#include "daemon/system/logs.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <ranges>

namespace troupe {
namespace {

bool is_users(const stack_frame& frame) {
  return !frame.file.empty();
}

std::string name_of(const activity& doing) {
  auto outermost = doing.stack | std::views::reverse | std::views::filter(is_users);
  return !doing.request.empty() || outermost.empty() ? doing.request : outermost.front().function;
}

/// The function of PHP's or Troupe's that it is in.
std::string call_of(const activity& doing) {
  return doing.stack.empty() || is_users(doing.stack.front()) ? ""
                                                              : doing.stack.front().function + "()";
}

std::string place_of(const activity& doing) {
  const auto found = std::ranges::find_if(doing.stack, is_users);
  return found == doing.stack.end() ? "" : fmt::format("{}:{}", found->file, found->line);
}

} // namespace

std::string as_table(const census& taken) {
  constexpr auto columns = "{:>4}  {:<14}  {:<8}  {:<7}  {:>9}  {}\n";
  auto text = fmt::format("{} in progress, {} shown\n\n", taken.total, taken.rows.size());
  text += fmt::format(columns, "#", "THREAD", "KIND", "STATE", "AGE", "WHAT");
  for (std::size_t number = 1; const auto& row : taken.rows) {
    auto what = shortened(printable(name_of(row.doing)), 200);
    if (const auto call = call_of(row.doing); !call.empty())
      what += " in " + call;
    constexpr std::size_t most_holders = 5;
    for (const auto& holder : row.holders | std::views::take(most_holders))
      what += fmt::format("{}#{}", &holder == row.holders.data() ? " held by " : ", ", holder + 1);
    if (row.holders.size() > most_holders)
      what += fmt::format(" and {} more", row.holders.size() - most_holders);
    if (const auto place = place_of(row.doing); !place.empty())
      what += " at " + shortened(place, 200);
    text += fmt::format(
        columns, number++, row.site.empty() ? row.thread : row.site + '/' + row.thread,
        row.doing.kind, row.state,
        fmt::format("{:.3f}s", std::chrono::duration<double>{row.age}.count()), printable(what));
  }
  return text;
}

std::string as_json(const census& taken) {
  using nlohmann::json;
  auto rows = json::array();
  for (const auto& row : taken.rows) {
    auto holders = row.holders;
    std::ranges::for_each(holders, [](auto& index) { ++index; });
    auto stack = json::array();
    for (const auto& [function, file, line] : row.doing.stack)
      stack.push_back({{"function", function}, {"file", file}, {"line", line}});
    rows.push_back({{"number", rows.size() + 1},
                    {"site", row.site},
                    {"thread", row.thread},
                    {"kind", row.doing.kind},
                    {"state", row.state},
                    {"age_ms", row.age / 1ms},
                    {"name", name_of(row.doing)},
                    {"request_id", row.doing.request_id},
                    {"call", call_of(row.doing)},
                    {"held_by", holders},
                    {"stack", std::move(stack)}});
  }
  return json{{"total", taken.total}, {"rows", std::move(rows)}}.dump(
      -1, ' ', false, json::error_handler_t::replace);
}

} // namespace troupe
