#include "daemon/rules/target.hpp"

#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/url_path.hpp"

#include <stdexcept>

namespace troupe {
namespace {

/// What follows a `$` at the start of `text`; or empty, if that is no variable.
std::string_view variable_at(std::string_view text) {
  if (text.starts_with("$path") || text.starts_with("$host"))
    return text.substr(1, 4);
  const bool is_short = text.size() > 1 && (ascii::is_digit(text[1]) || text[1] == '$');
  return text.starts_with('$') && is_short ? text.substr(1, 1) : "";
}

} // namespace

target::target(std::string text, std::size_t groups) : text_{std::move(text)} {
  if (const auto start = text_.find("//") + 2;
      text_.starts_with("http") &&
      (start == text_.size() || text_.find_first_of("/?#", start) == start ||
       text_.find("$path") == start))
    throw std::invalid_argument{"expected a host after the //"};
  const auto host_end =
      text_.starts_with("http")
          ? std::min(text_.find_first_of("/?#", text_.find("//") + 2), text_.find("$path"))
          : 0;
  for (auto at = text_.find('$'); at != std::string::npos; at = text_.find('$', at + 2)) {
    const auto name = variable_at(std::string_view{text_}.substr(at));
    if (name.empty())
      throw std::invalid_argument{"expected 0 to 9, path, host or $ after each $"};
    if (!ascii::is_digit(name.front()))
      continue;
    if (ascii::to_number<std::size_t>(name) > groups)
      throw std::invalid_argument{"there is no $" + std::string{name} + ": the rule captures " +
                                  std::to_string(groups)};
    if (at < host_end)
      throw std::invalid_argument{"a client could choose the host with $" + std::string{name} +
                                  "; put a slash before it, or use $path"};
  }
}

std::string target::expand(const values& with) const {
  std::string result;
  bool is_past_path = false;
  for (std::string_view rest = text_; !rest.empty();) {
    const auto name = variable_at(rest);
    if (name.empty() || name == "$") {
      is_past_path = is_past_path || rest.front() == '?' || rest.front() == '#';
      result += percent_encode(rest.substr(0, 1), "!#$%&'()*+,-./:;=?@[]_~");
    } else if (name == "host") {
      result += with.host;
    } else {
      const auto value = name == "path" ? with.path : with.groups[name.front() - '0'];
      result += is_past_path ? percent_encode(value, "-._~/") : encode_path(value);
    }
    rest.remove_prefix(1 + name.size());
  }

  // With two slashes, it would name another host.
  if (!text_.starts_with("http"))
    result.replace(0, std::min(result.find_first_not_of('/'), result.size()), "/");
  if (text_.ends_with('?'))
    result.pop_back();
  else if (const auto end = std::min(result.find('#'), result.size()); !with.query.empty())
    result.insert(end, (result.find('?') < end ? '&' : '?') + std::string{with.query});
  return result;
}

} // namespace troupe
