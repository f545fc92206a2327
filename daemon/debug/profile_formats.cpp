#include "daemon/debug/profile_formats.hpp"

#include "actors/core/utf8.hpp"
#include "daemon/system/logs.hpp"

#include <flame_graph_page.hpp>
#include <nlohmann/json.hpp>
#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <ranges>

namespace troupe {
namespace {

using message = protozero::pbf_writer;

/// pprof refers to each string by its place in one table, whose first is empty.
class string_table {
public:
  explicit string_table(std::string& table) : out_{table} { (*this)(""); }

  std::int64_t operator()(const std::string& text) {
    const auto [place, is_new] = places_.try_emplace(text, places_.size());
    if (is_new)
      out_.add_string(6, only_utf8(text));
    return place->second;
  }

private:
  message out_;
  std::map<std::string, std::int64_t> places_;
};

} // namespace

// The numbers are those of the fields in pprof's profile.proto.
std::string as_pprof(const profile& taken) {
  std::string bytes;
  std::string table;
  string_table text{table};
  message out{bytes};
  const auto add_type = [&](protozero::pbf_tag_type field, const char* what, const char* unit) {
    message type{out, field};
    type.add_int64(1, text(what));
    type.add_int64(2, text(unit));
  };
  add_type(1, "samples", "count");
  add_type(1, "wall", "nanoseconds");
  for (const auto& [stack, periods] : taken.samples) {
    message sample{out, 2};
    for (const auto frame : stack)
      sample.add_uint64(1, frame + 1);
    sample.add_uint64(2, periods);
    sample.add_uint64(2, periods * profile::period.count());
  }
  for (std::uint64_t id = 1; const auto& frame : taken.frames) {
    {
      message location{out, 4};
      location.add_uint64(1, id);
      message line{location, 4};
      line.add_uint64(1, id);
      line.add_int64(2, frame.line);
    }
    message function{out, 5};
    function.add_uint64(1, id++);
    function.add_int64(2, text(frame.function));
    function.add_int64(4, text(frame.file));
  }
  out.add_int64(9, taken.began.time_since_epoch() / 1ns);
  out.add_int64(10, taken.span.count());
  add_type(11, "wall", "nanoseconds");
  out.add_int64(12, profile::period.count());
  return bytes + table;
}

std::string as_collapsed(const profile& taken) {
  std::vector<std::string> names;
  for (const auto& each : taken.frames)
    std::ranges::replace(names.emplace_back(printable(each.function)), ';', ':');
  std::map<std::string, std::uint64_t> stacks;
  for (const auto& [stack, periods] : taken.samples) {
    std::string line;
    for (const auto frame : stack | std::views::reverse)
      line.append(line.empty() ? "" : ";").append(names[frame]);
    stacks[line] += periods;
  }
  std::string text;
  for (const auto& [line, periods] : stacks)
    text.append(line).append(" ").append(std::to_string(periods)).append("\n");
  return text;
}

std::string as_flame_graph(const profile& taken) {
  // With no `<` in it, no name can end the page's script.
  std::string data;
  for (const char each : nlohmann::json(only_utf8(as_collapsed(taken))).dump())
    data += each == '<' ? std::string_view{"\\u003c"} : std::string_view{&each, 1};
  constexpr std::string_view mark = "\"STACKS\"";
  std::string page{flame_graph_page};
  return page.replace(page.find(mark), mark.size(), data);
}

} // namespace troupe
