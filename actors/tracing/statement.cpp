#include "actors/tracing/statement.hpp"

#include "config/text.hpp"

#include <algorithm>
#include <array>

namespace troupe::tracing {
namespace {

constexpr auto npos = std::string_view::npos;

bool is_digit(char each) {
  return each >= '0' && each <= '9';
}

bool is_letter(char each) {
  return (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z');
}

bool is_in_word(char each) {
  return is_letter(each) || is_digit(each) || each == '_' || each == '$' ||
         static_cast<unsigned char>(each) >= 0x80;
}

std::size_t past(std::string_view text, std::string_view end, std::size_t from) {
  const auto found = text.find(end, from);
  return found == npos ? text.size() : found + end.size();
}

/// Of the quoted text at the start. Whether a backslash escapes a quote depends on the server's
/// mode in all but SQLite, and a wrong guess would turn the later literals inside out.
std::size_t quoted_length(std::string_view text, dialect of) {
  bool is_escaped = false;
  for (std::size_t at = 1; at < text.size(); ++at) {
    if (text[at] == text[0]) {
      if (is_escaped && of != dialect::sqlite)
        break;
      if (at + 1 == text.size() || text[at + 1] != text[0])
        return at + 1;
      ++at;
    }
    is_escaped = text[at] == '\\' && !is_escaped;
  }
  return text.size();
}

/// SQLite takes a name that it does not know, in double quotes, for a string. `AND` is no sign of a
/// name, since `BETWEEN` has one too.
bool is_place_for_name(std::string_view before, std::string_view after) {
  constexpr auto words = std::to_array<std::string_view>(
      {"from", "join", "into", "update", "table", "where", "or", "by", "set", "on", "as"});
  before = trimmed(before);
  const auto last = before.substr(before.size() - std::min<std::size_t>(before.size(), 8));
  return before.ends_with('.') || after.starts_with('.') || trimmed(after).starts_with('=') ||
         std::ranges::count(words, lower_case(last.substr(last.find_last_of(" \n\t") + 1))) > 0;
}

std::size_t number_length(std::string_view text) {
  std::size_t length = 1;
  while (length < text.size() &&
         (is_in_word(text[length]) || text[length] == '.' ||
          ((text[length] == '-' || text[length] == '+') && (text[length - 1] | ' ') == 'e')))
    ++length;
  return length;
}

/// Of PostgreSQL's `$tag$` at the start, or zero.
std::size_t tag_length(std::string_view text) {
  if (!text.starts_with('$') || (text.size() > 1 && is_digit(text[1])))
    return 0;
  const auto* end = std::find_if(text.begin() + 1, text.end(),
                                 [](char each) { return each == '$' || !is_in_word(each); });
  return end != text.end() && *end == '$' ? end - text.begin() + 1 : 0;
}

/// PostgreSQL's may nest.
std::size_t comment_length(std::string_view text, dialect of) {
  std::size_t at = 2;
  for (int depth = 1; depth > 0 && at < text.size(); ++at) {
    const auto pair = text.substr(at, 2);
    if (pair == "*/" || (pair == "/*" && of == dialect::postgresql)) {
      depth += pair == "*/" ? -1 : 1;
      ++at;
    }
  }
  return at;
}

struct token {
  std::size_t length = 1;
  /// Empty if it stands as it is.
  std::string_view replacement{};
};

token next_token(std::string_view rest, dialect of, std::string_view before) {
  const char first = rest.front();
  if (first == '\'')
    return {quoted_length(rest, of), "?"};
  if (first == '"') {
    const auto length = quoted_length(rest, of == dialect::postgresql ? dialect::sqlite : of);
    const bool is_name =
        of == dialect::postgresql ||
        (of == dialect::sqlite && is_place_for_name(before, rest.substr(length, 8)));
    return {length, is_name ? "" : "?"};
  }
  if (first == '`' && of != dialect::postgresql)
    return {past(rest, "`", 1)};
  if (first == '[' && of == dialect::sqlite)
    return {past(rest, "]", 1)};
  if (rest.starts_with("/*"))
    return {comment_length(rest, of), " "};
  if (of == dialect::mysql
          ? first == '#' || (rest.starts_with("--") && trimmed(rest.substr(2, 1)).empty())
          : rest.starts_with("--"))
    return {std::min(rest.find_first_of(of == dialect::postgresql ? "\r\n" : "\n"), rest.size()),
            " "};
  if (const auto tag = of == dialect::postgresql ? tag_length(rest) : 0; tag > 0)
    return {past(rest, rest.substr(0, tag), tag), "?"};
  if (is_digit(first))
    return {number_length(rest), "?"};
  const auto word = std::ranges::find_if_not(rest, is_in_word) - rest.begin();
  return {std::max<std::size_t>(1, word)};
}

} // namespace

std::string without_values(std::string_view sql, dialect of, std::size_t most) {
  std::string masked;
  while (!sql.empty() && (most == 0 || masked.size() <= most)) {
    const auto [length, replacement] = next_token(sql, of, masked);
    masked += replacement.empty() ? sql.substr(0, length) : replacement;
    sql.remove_prefix(std::min(length, sql.size()));
  }
  return std::string{trimmed(masked)};
}

std::string operation_of(std::string_view masked) {
  const auto* const first = std::ranges::find_if(masked, is_letter);
  std::string word{first, std::find_if_not(first, masked.end(), is_letter)};
  word.resize(std::min<std::size_t>(word.size(), 32));
  std::ranges::transform(word, word.begin(), [](char each) { return each & ~' '; });
  return word;
}

} // namespace troupe::tracing
