#include "config/rules.hpp"

#include "config/settings_error.hpp"
#include "config/site_fields.hpp"
#include "config/text.hpp"

#include <algorithm>
#include <array>

namespace troupe {
namespace {

using namespace std::chrono_literals;

bool is_path(const std::string& text) {
  return (text.starts_with('/') && !text.starts_with("//")) ||
         (text.starts_with('$') && !text.starts_with("$host"));
}

bool is_path_pattern(const std::string& text) {
  return text.starts_with('/') && text.find_first_of("[]{}\\") == std::string::npos;
}

bool is_path_or_url(const std::string& text) {
  return is_path(text) || text.starts_with("http://") || text.starts_with("https://");
}

bool is_method(std::string& name) {
  for (auto& each : name)
    each = each >= 'a' && each <= 'z' ? static_cast<char>(each - 'a' + 'A') : each;
  return name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-_") == std::string::npos;
}

bool is_realm(const std::string& text) {
  return text.find_first_of("\"\\") == std::string::npos;
}

field header_map(named_texts& member) {
  auto result = as::directives(member);
  result.expected = "a map of header names to values";
  result.read = [read_map = result.read](const written& value) {
    return read_map(value) && std::ranges::none_of(value.entries, [](const auto& each) {
             return each.first.find('/') != std::string::npos;
           });
  };
  return result;
}

field optional_flag(std::optional<bool>& member) {
  return {
      .expected = "true or false",
      .read = [&member](const written& value) { return as::flag(member.emplace()).read(value); },
      .show = [&member] { return written{.text = !member   ? ""
                                                 : *member ? "true"
                                                           : "false"}; },
      .report = {}};
}

field body_text(std::optional<std::string>& member) {
  return {.expected = "text",
          .read =
              [&member](const written& value) {
                member = value.text;
                return true;
              },
          .show = [&member] { return written{.text = member.value_or("")}; },
          .report = {},
          .takes_lines = true};
}

} // namespace

std::vector<setting> rule_table(rule_settings& rule, const std::string& key) {
  const auto is_given = [](const std::string& text) { return !text.empty(); };
  const auto is_upstream = [](const std::string& text) { return text.starts_with("http://"); };
  // clang-format off
  return {
    {key + ".path", "",
     as::text(rule.path, "a pattern such as /old/**, with no wildcard but *, ** and ?", is_path_pattern),
     "", "Matches the whole path. `*` and `?` stay within a segment, and `**` does not."},
    {key + ".regex", "", as::text(rule.regex, "a regular expression", is_given), "",
     "Matches any part of the path, in RE2's syntax."},
    {key + ".method", "", as::list(rule.methods, "methods", is_method), "",
     "Matches any of these. `GET` includes `HEAD`."},
    {key + ".host", "", as::host_names(rule.hosts), "", "Matches any of these."},
    {key + ".header", "", header_map(rule.header), "",
     "Matches if each of these headers has its value, in which `*` is any text."},
    {key + ".exists", "", optional_flag(rule.exists), "",
     "Matches if the path names a file or a directory under the root; or if it does not."},
    {key + ".headers", "", header_map(rule.headers), "",
     "Sets these in the response. An empty value removes one."},
    {key + ".basic_auth", "", as::path(rule.basic_auth), "",
     "Asks for a user and a password from this file, as `htpasswd -B` writes it."},
    {key + ".realm", "", as::text(rule.realm, "text with no quote or backslash", is_realm),
     "Restricted", "What a browser calls the place that `basic_auth` guards."},
    {key + ".rewrite", "", as::text(rule.rewrite, "a path such as /item.php?id=$1", is_path), "",
     "Gives the later rules, and the routing, this path and query."},
    {key + ".redirect", "", as::text(rule.redirect, "a path or a URL", is_path_or_url), "",
     "Sends the client there."},
    {key + ".deny", "", as::count(rule.deny, 400, 599), "", "Answers with this status's error page."},
    {key + ".respond", "", body_text(rule.respond), "", "Answers with this text."},
    {key + ".proxy", "",
     as::text(rule.proxy, "http://HOST[:PORT][/PATH] or http://unix:/PATH", is_upstream), "",
     "Passes the request, or the WebSocket, to this server."},
    {key + ".status", "", as::count(rule.status, 200, 599), "",
     "For `redirect`, where the default is 302, or for `respond`, where it is 200."},
    {key + ".timeout", "", as::duration(rule.timeout, 1ms, 1s), "60s",
     "How long the server of `proxy` may be silent."},
  };
  // clang-format on
}

void complete_rule(rule_settings& rule) {
  const auto require = [&](bool holds, const char* otherwise) {
    if (!holds)
      throw settings_error{rule.origin, otherwise};
  };
  const bool redirects = !rule.redirect.empty();
  const auto actions =
      std::ranges::count(std::array{!rule.rewrite.empty(), redirects, rule.deny != 0,
                                    rule.respond.has_value(), !rule.proxy.empty()},
                         true);
  require(actions <= 1, "give only one of rewrite, redirect, deny, respond and proxy");
  require(actions == 1 || !rule.headers.empty() || !rule.basic_auth.empty(),
          "it does nothing; give rewrite, redirect, deny, respond, proxy, headers or basic_auth");
  require(rule.path.empty() || rule.regex.empty(), "give a path or a regex, not both");
  require(rule.status == 0 || redirects || rule.respond, "status goes with redirect or respond");
  require(rule.realm.empty() || !rule.basic_auth.empty(), "realm goes with basic_auth");
  require(rule.timeout == 0s || !rule.proxy.empty(), "timeout goes with proxy");

  if (rule.status == 0 && (redirects || rule.respond))
    rule.status = redirects ? 302 : 200;
  require(!redirects || std::ranges::count(std::array{301U, 302U, 303U, 307U, 308U}, rule.status),
          "a redirect's status is 301, 302, 303, 307 or 308");
  if (rule.realm.empty() && !rule.basic_auth.empty())
    rule.realm = "Restricted";
  if (rule.timeout == 0s && !rule.proxy.empty())
    rule.timeout = 60s;
}

} // namespace troupe
