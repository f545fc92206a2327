#include "actors/shared/preview.hpp"

#include "actors/core/value_format.hpp"

#include <spdlog/fmt/fmt.h>

namespace troupe::shared {
namespace {

using value_format::length;
using value_format::tag;

/// Limits multiply with each level of nesting, so the whole has one too.
constexpr std::size_t most_bytes = std::size_t{64} << 10U;

std::string_view cut_at_character(std::string_view text, std::size_t limit) {
  while (limit > 0 && limit < text.size() && (text[limit] & 0xc0) == 0x80)
    --limit;
  return text.substr(0, limit);
}

/// Bytes that run out read as zeros, so a damaged value gives a strange text and nothing worse.
class printer {
public:
  printer(const value& source, preview_limits limits, std::string& out)
      : source_{source}, rest_{source.bytes}, limits_{limits}, out_{out} {}

  /// What is past a limit is still walked, with `shown` false, to find where it ends.
  void print(bool shown, std::size_t depth) {
    switch (const auto kind = take<tag>()) {
    case tag::no:
    case tag::yes:
      return write(shown, "{}", kind == tag::yes);
    case tag::integer:
      return write(shown, "{}", take<std::int64_t>());
    case tag::real:
      return write(shown, "{:#}", take<double>());
    case tag::string: {
      const auto text = take_text();
      const auto start = cut_at_character(text, limits_.string_bytes);
      return write(shown, "\"{}{}\"", start, start.size() < text.size() ? "…" : "");
    }
    case tag::list:
    case tag::map:
      return print_array(kind == tag::map, shown, depth + 1);
    case tag::enum_case: {
      const auto type = take_text();
      return write(shown, "{}::{}", type, take_text());
    }
    case tag::handle:
      if (const auto position = take<length>(); position < source_.handles.size())
        write(shown, "{}#{}", name_of(source_.handles[position]->type()),
              source_.handles[position]->id());
      return;
    default:
      return write(shown, "null");
    }
  }

private:
  void print_array(bool has_keys, bool shown, std::size_t depth) {
    const auto size = depth > value_format::max_depth ? 0 : take<length>();
    write(shown, "[");
    for (length index = 0; index < size && !rest_.empty(); ++index) {
      write(shown && index > 0 && index <= limits_.items, ", ");
      const bool within = shown && index < limits_.items;
      if (has_keys) {
        print(within, depth);
        write(within, " => ");
      }
      print(within, depth);
    }
    write(shown, "{}]", size > limits_.items ? "…" : "");
  }

  template <class Number>
  Number take() {
    Number number{};
    rest_.remove_prefix(rest_.copy(reinterpret_cast<char*>(&number), sizeof number));
    return number;
  }

  std::string_view take_text() {
    const auto size = take<length>();
    const auto text = rest_.substr(0, size);
    rest_.remove_prefix(text.size());
    return text;
  }

  template <class... Args>
  void write(bool shown, fmt::format_string<Args...> format, Args&&... arguments) {
    if (shown && out_.size() <= most_bytes)
      fmt::format_to(std::back_inserter(out_), format, std::forward<Args>(arguments)...);
  }

  const value& source_;
  std::string_view rest_;
  preview_limits limits_;
  std::string& out_;
};

} // namespace

std::string preview(const entry& subject, preview_limits limits) {
  const bool is_collection =
      subject.type() == entry_type::map || subject.type() == entry_type::channel;
  std::string text;
  std::size_t shown = 0;
  for (const auto& [key, content] : subject.peek(limits.items + 1).items) {
    text += shown > 0 ? ", " : "";
    if (++shown > limits.items || text.size() > most_bytes) {
      text += "…";
      break;
    }
    if (key)
      text.append(cut_at_character(*key, limits.string_bytes)).append(" => ");
    printer{content, limits, text}.print(true, 0);
  }
  return is_collection ? "[" + text + "]" : text;
}

std::string preview(const value& content, preview_limits limits) {
  std::string text;
  printer{content, limits, text}.print(true, 0);
  return text;
}

} // namespace troupe::shared
