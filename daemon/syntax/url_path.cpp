#include "daemon/syntax/url_path.hpp"

#include "daemon/syntax/ascii.hpp"

#include <cstdint>
#include <vector>

namespace troupe {

namespace {

constexpr std::string_view well_known = "/.well-known/";

bool has_extension(std::string_view path, std::initializer_list<std::string_view> extensions) {
  return std::ranges::any_of(extensions, [extension = extension_of(path)](std::string_view known) {
    return ascii::equal_ignoring_case(extension, known);
  });
}

/// Item n says whether a pattern, so far, matches the first n bytes of a path.
using match_ends = std::vector<bool>;

void match_one(match_ends& ends, std::string_view path, char wanted) {
  for (auto n = path.size(); n > 0; --n)
    ends[n] = ends[n - 1] &&
              (wanted == '?' ? path[n - 1] != '/' : wanted == ascii::to_lower(path[n - 1]));
  ends.front() = false;
}

void match_star(match_ends& ends, std::string_view path, bool crosses_segments) {
  for (std::size_t n = 0; n < path.size(); ++n)
    if (ends[n] && (crosses_segments || path[n] != '/'))
      ends[n + 1] = true;
}

void match_directories(match_ends& ends, std::string_view path) {
  bool begun = false;
  for (std::size_t n = 0; n < path.size(); ++n) {
    begun = begun || (ends[n] && path[n] == '/');
    ends[n] = begun;
  }
}

} // namespace

std::optional<std::string> decode_path(std::string_view sent) {
  if (!sent.starts_with('/'))
    return std::nullopt;

  std::string path;
  path.reserve(sent.size());
  for (std::size_t i = 0; i < sent.size(); ++i) {
    char c = sent[i];
    if (c == '%') {
      const auto digits = sent.substr(i + 1, 2);
      const auto byte = ascii::to_number<std::uint8_t>(digits, 16);
      if (digits.size() != 2 || !byte)
        return std::nullopt;
      c = static_cast<char>(*byte);
      i += 2;
    }
    if (c == '\0')
      return std::nullopt;
    if (c != '/' || !path.ends_with('/'))
      path += c;
  }
  return path;
}

std::string encode_path(std::string_view path) {
  return percent_encode(path, "/-._~!$&'()*+,;=:@");
}

bool has_dot_segment(std::string_view path) {
  return path.find("/./") != path.npos || path.find("/../") != path.npos || path.ends_with("/.") ||
         path.ends_with("/..");
}

std::string percent_encode(std::string_view text, std::string_view kept) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  std::string sent;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (ascii::is_word({&c, 1}, kept))
      sent += c;
    else
      sent += {'%', digits[byte / 16], digits[byte % 16]};
  }
  return sent;
}

bool glob_covers(std::string_view pattern, std::string_view path) {
  match_ends ends(path.size() + 1);
  ends.front() = true;
  while (!pattern.empty()) {
    // In `/**/`, the first slash goes with the stars, so that no directory at all matches too.
    const bool any_directories = pattern.starts_with("/**/");
    if (any_directories)
      match_directories(ends, path);
    else if (pattern.starts_with('*'))
      match_star(ends, path, pattern.starts_with("**"));
    else
      match_one(ends, path, ascii::to_lower(pattern.front()));
    pattern.remove_prefix(any_directories ? 3 : 1);
  }
  for (std::size_t n = 1; n < path.size(); ++n)
    if (ends[n] && path[n] == '/')
      return true;
  return ends.back();
}

bool is_well_known(std::string_view path) {
  return path.size() > well_known.size() && path.starts_with(well_known);
}

bool is_hidden(std::string_view path) {
  return path.find("/.", is_well_known(path) ? 1 : 0) != std::string_view::npos;
}

std::string_view extension_of(std::string_view path) {
  const auto mark = path.find_last_of("./");
  return mark == std::string_view::npos || path[mark] == '/' ? "" : path.substr(mark + 1);
}

bool is_script(std::string_view path) {
  return ascii::equal_ignoring_case(extension_of(path), "php");
}

bool is_php_source(std::string_view path) {
  path = path.substr(0, path.find_last_not_of("~#. ") + 1);
  while (has_extension(path, {"bak", "backup", "old", "orig", "save", "swp", "tmp", "dist"}))
    path = path.substr(0, path.rfind('.'));
  return has_extension(path, {"php", "php3", "php4", "php5", "php6", "php7", "php8", "phps", "phpt",
                              "pht", "phtm", "phtml", "phar", "inc"});
}

} // namespace troupe
