#include "daemon/rules/pattern.hpp"

#include <re2/re2.h>

#include <stdexcept>

namespace troupe {
namespace {

std::string literal(char each) {
  return RE2::QuoteMeta({&each, 1});
}

} // namespace

pattern::pattern(const std::string& expression, bool ignores_case) {
  RE2::Options options{RE2::Latin1};
  options.set_log_errors(false);
  options.set_dot_nl(true);
  options.set_case_sensitive(!ignores_case);
  compiled_ = std::make_shared<const RE2>(expression, options);
  if (!compiled_->ok())
    throw std::invalid_argument{"not a regular expression that RE2 takes: " + compiled_->error()};
}

pattern pattern::regex(const std::string& text, bool guards) {
  return {text, guards};
}

pattern pattern::path(std::string_view glob, bool guards) {
  if (guards && glob.ends_with('/'))
    glob.remove_suffix(1);
  std::string expression = "^";
  const auto take = [&](std::string_view wildcard, const char* meaning) {
    if (!glob.starts_with(wildcard))
      return false;
    glob.remove_prefix(wildcard.size());
    expression += meaning;
    return true;
  };
  while (!glob.empty())
    if (!(glob == "/**" && take("/**", "(?:/(.*))?")) && !take("/**/", "(?:/(.*))?/") &&
        !take("**", "(.*)") && !take("*", "([^/]*)") && !take("?", "([^/])"))
      take(glob.substr(0, 1), literal(glob.front()).c_str());
  return {expression + (guards ? "(?:/.*)?$" : "$"), guards};
}

pattern pattern::header_value(std::string_view glob) {
  std::string expression = "^";
  for (const char each : glob)
    expression += each == '*' ? ".*" : literal(each);
  return {expression + '$', true};
}

bool pattern::matches(std::string_view text, captures* found) const {
  // RE2 is much quicker when it is not asked for groups, and most rules do not match.
  if (!RE2::PartialMatch(text, *compiled_))
    return false;
  if (!found)
    return true;
  std::vector<re2::StringPiece> parts(groups() + 1);
  compiled_->Match(text, 0, text.size(), RE2::UNANCHORED, parts.data(),
                   static_cast<int>(parts.size()));
  found->clear();
  for (const auto& each : parts)
    found->emplace_back(each.begin(), each.end());
  return true;
}

std::size_t pattern::groups() const {
  return compiled_->NumberOfCapturingGroups();
}

} // namespace troupe
