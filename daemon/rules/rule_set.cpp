#include "daemon/rules/rule_set.hpp"

#include "config/settings_error.hpp"
#include "daemon/syntax/authority.hpp"
#include "daemon/syntax/header_text.hpp"
#include "daemon/syntax/url_path.hpp"

#include <sys/un.h>

#include <algorithm>

namespace troupe {
namespace {

/// Returns the URL's path, if it has one.
std::string read_upstream(const std::string& url, upstream& into) {
  constexpr std::string_view scheme = "http://";
  constexpr std::string_view local = "http://unix:";
  if (url.starts_with(local) && url[local.size()] == '/') {
    into.url = url;
    into.socket = url.substr(local.size());
    if (into.socket.size() >= sizeof sockaddr_un::sun_path)
      throw std::invalid_argument{"a socket's path has at most 107 bytes"};
    return "";
  }
  into.url = url.substr(0, url.find('/', scheme.size()));
  const auto named = parse_authority(std::string_view{into.url}.substr(scheme.size()));
  if (!named || named->host.empty() || named->port == 0)
    throw std::invalid_argument{"expected http://HOST[:PORT][/PATH] or http://unix:/PATH"};
  into.host =
      named->host.starts_with('[') ? named->host.substr(1, named->host.size() - 2) : named->host;
  into.port = std::to_string(named->port.value_or(80));
  return url.substr(into.url.size());
}

bool suits(const rule& each, const http_request& request) {
  const auto& given = each.given;
  const auto is_method = [&](const std::string& name) {
    // Frameworks put the method in upper case before they route.
    return has_token(name, request.method) || (name == "GET" && has_token("HEAD", request.method));
  };
  const auto is_host = [&](const std::string& name) { return host_matches(name, request.host); };
  auto value = each.header_values.begin();
  const auto has_header = [&](const auto& wanted) {
    const auto sent = header_value(request, wanted.first);
    return value++->matches(sent) && (!sent.empty() || wanted.second.empty());
  };
  return (given.methods.empty() || std::ranges::any_of(given.methods, is_method)) &&
         (given.hosts.empty() || std::ranges::any_of(given.hosts, is_host)) &&
         std::ranges::all_of(given.header, has_header);
}

/// The path that the next rule sees.
class current_path {
public:
  current_path(std::string_view encoded, const router& files)
      : decoded_{decode_path(encoded).value_or("")}, files_{&files} {}

  /// What is behind the server may resolve dot segments, and so reach what a rule has denied.
  [[nodiscard]] bool is_malformed() const { return decoded_.empty() || has_dot_segment(decoded_); }
  [[nodiscard]] const std::string& decoded() const noexcept { return decoded_; }

  [[nodiscard]] bool suits(const rule& each, pattern::captures& groups) {
    groups.clear();
    if (!each.path)
      groups.push_back(decoded_);
    else if (!each.path->matches(decoded_, each.leads_to ? &groups : nullptr) &&
             !(each.guards() && has_alias(*each.path, groups)))
      return false;
    return !each.given.exists || *each.given.exists == files_->exists(decoded_);
  }

private:
  bool has_alias(const pattern& wanted, pattern::captures& groups) {
    if (!aliases_)
      aliases_ = files_->aliases_of(decoded_);
    return std::ranges::any_of(*aliases_,
                               [&](const auto& name) { return wanted.matches(name, &groups); });
  }

  std::string decoded_;
  const router* files_;
  std::optional<std::vector<std::string>> aliases_;
};

} // namespace

rule::rule(const rule_settings& settings) : given{settings} {
  try {
    if (!given.basic_auth.empty())
      users = std::make_unique<password_file>(given.basic_auth);
    if (!given.regex.empty())
      path = pattern::regex(given.regex);
    else if (!given.path.empty())
      path = pattern::path(given.path, guards());
    for (const auto& [name, value] : given.header)
      header_values.push_back(pattern::header_value(value));
    server.timeout = given.timeout;
    const auto text =
        given.proxy.empty() ? given.rewrite + given.redirect : read_upstream(given.proxy, server);
    if (!text.empty())
      leads_to.emplace(text, path ? path->groups() : 0);
  } catch (const std::invalid_argument& fault) {
    throw settings_error{given.origin, fault.what()};
  }
}

bool rule_set::has_passwords() const noexcept {
  return std::ranges::any_of(rules_, [](const rule& each) { return each.users != nullptr; });
}

ruling rule_set::apply(const http_request& request, const router& files) const {
  ruling result{.path = std::string{request.path()}, .query = request.query};
  if (empty())
    return result;
  current_path now{result.path, files};
  pattern::captures groups;
  for (auto each = rules_.begin(); each != rules_.end() && !now.is_malformed(); ++each) {
    if (!suits(*each, request) || !now.suits(*each, groups))
      continue;
    result.matched.push_back(&*each);
    if (each->leads_to) {
      result.path = each->leads_to->expand({groups, now.decoded(), request.host, result.query});
      result.query.clear();
    }
    if (each->leads_to && each->given.redirect.empty()) {
      if (const auto mark = result.path.find('?'); mark != std::string::npos) {
        result.query = result.path.substr(mark + 1);
        result.path.resize(mark);
      }
      now = {result.path, files};
    }
    if (each->answers())
      break;
  }
  result.is_malformed = now.is_malformed();
  return result;
}

} // namespace troupe
