#include "daemon/rules/rule_set.hpp"

#include "config/settings_error.hpp"
#include "daemon/rules/ruled_path.hpp"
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

bool suits(const rule& each, ruled_path& now, pattern::captures& groups) {
  auto* wanted = each.leads_to ? &groups : nullptr;
  if (!each.path && wanted)
    groups = {now.decoded()};
  return (!each.path || each.path->matches(now.decoded(), wanted) ||
          (each.guards() && now.has_alias(*each.path, each.given.path, wanted))) &&
         (!each.given.exists || *each.given.exists == now.exists());
}

/// A pattern that no path can match would leave open what it is meant to guard.
void check_glob(const std::string& glob) {
  if (has_dot_segment(glob) || decode_path(glob).value_or(glob) != glob ||
      glob.find("//") != std::string::npos)
    throw std::invalid_argument{"path is matched after decoding, so write it with no %XX, no // "
                                "and no . or .. segment"};
}

/// For the path and query of `rewrite` or `proxy`, with which every request would get 400.
void check_own_target(const std::string& text) {
  const auto path = decode_path('/' + text.substr(0, text.find('?')));
  if (!path || has_dot_segment(*path) || text.find('#') != std::string::npos)
    throw std::invalid_argument{"the new path has a #, a broken %XX, or a . or .. segment"};
}

std::string target_of(const ruling& so_far) {
  return so_far.query.empty() ? so_far.path : so_far.path + '?' + so_far.query;
}

} // namespace

rule::rule(const rule_settings& settings) : given{settings} {
  try {
    if (!given.basic_auth.empty())
      users = std::make_unique<password_file>(given.basic_auth);
    check_glob(given.path);
    if (!given.regex.empty())
      path = pattern::regex(given.regex, guards());
    else if (!given.path.empty())
      path = pattern::path(given.path, guards());
    for (const auto& [name, value] : given.header)
      header_values.push_back(pattern::header_value(value));
    server.timeout = given.timeout;
    const auto text =
        given.proxy.empty() ? given.rewrite + given.redirect : read_upstream(given.proxy, server);
    if (given.redirect.empty())
      check_own_target(text);
    if (!given.proxy.empty() && text == "/" &&
        (!path || !given.regex.empty() || path->groups() > 0))
      throw std::invalid_argument{"the last slash would send every request to /; leave it out to "
                                  "keep the path, or add to it, as in /$1"};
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
  ruled_path now{result.path, files};
  pattern::captures groups;
  auto since_rewrite = rules_.begin();
  for (auto each = rules_.begin(); each != rules_.end() && !now.is_malformed(); ++each) {
    if (!suits(*each, request) || !suits(*each, now, groups))
      continue;
    result.matched.push_back(&*each);
    auto next = each->leads_to
                    ? each->leads_to->expand({groups, now.decoded(), request.host, result.query})
                    : "";
    const auto mark = std::min(next.find('?'), next.size());
    if (each->leads_to && each->given.redirect.empty())
      now = {std::string_view{next}.substr(0, mark), files};
    if (each->answers()) {
      result.location = each->leads_to ? std::move(next) : target_of(result);
      break;
    }
    if (each->leads_to) {
      result.path = next.substr(0, mark);
      result.query = next.substr(std::min(mark + 1, next.size()));
      since_rewrite = std::next(each);
    }
  }
  result.is_malformed = now.is_malformed();

  // Only now is it known that no rule takes the request away from the root's index.
  for (auto each = since_rewrite;
       each != rules_.end() && !result.is_malformed && !result.answering(); ++each)
    if (each->guards() && each->path && !each->leads_to && each->given.proxy.empty() &&
        std::ranges::count(result.matched, &*each) == 0 && suits(*each, request) &&
        now.falls_to(*each->path, each->given.path) && each->given.exists.value_or(true))
      result.matched.push_back(&*each);
  return result;
}

route ruling::destination(const http_request& request, const router& files) const {
  if (path != request.path())
    if (auto asked = files.resolve(request.path()); !asked.denied_by.empty())
      return asked;
  return files.resolve(path);
}

} // namespace troupe
