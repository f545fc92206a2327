#include "daemon/sites/explain.hpp"

#include "config/text.hpp"
#include "daemon/http/intake.hpp"
#include "daemon/sites/host_table.hpp"
#include "daemon/sites/site_policy.hpp"
#include "daemon/syntax/header_text.hpp"

#include <fmt/core.h>

namespace troupe {
namespace {

http_request request_for(const imagined_request& asked) {
  http_request request;
  request.method = asked.method;
  request.secure = !lower_case(asked.url).starts_with("http://");
  auto rest = std::string_view{asked.url}.substr(0, asked.url.find('#'));
  if (!rest.starts_with('/')) {
    if (request.secure && !lower_case(rest).starts_with("https://"))
      throw std::runtime_error{"--route: expected a URL or a path, got " + in_quotes(asked.url)};
    rest.remove_prefix(rest.find("//") + 2);
    const auto host = rest.substr(0, rest.find_first_of("/?"));
    if (intake::name_host(request, host) != 0)
      throw std::runtime_error{"--route: " + in_quotes(host) + " is not a host"};
    intake::add_header(request, "Host", host);
    rest.remove_prefix(host.size());
  }
  request.uri = rest.starts_with('/') ? "" : "/";
  intake::add_target(request, rest);
  for (std::string_view line : asked.headers) {
    const auto name = trimmed(line.substr(0, line.find(':')));
    if (name.empty() || line.find(':') == std::string_view::npos)
      throw std::runtime_error{"--header: expected \"Name: value\", got " + in_quotes(line)};
    // As with curl, it takes the place of the URL's.
    if (has_token("host", name)) {
      request.host.clear();
      std::erase_if(request.headers, [](const auto& each) { return has_token("host", each.name); });
      if (intake::name_host(request, value_of(line)) != 0)
        throw std::runtime_error{"--header: " + in_quotes(value_of(line)) + " is not a host"};
    }
    intake::add_header(request, name, value_of(line));
  }
  return request;
}

std::string describe(const rule_settings& rule) {
  std::vector<std::string> deeds;
  if (!rule.basic_auth.empty())
    deeds.push_back("asks for a password from " + rule.basic_auth.native());
  for (const auto& [name, value] : rule.headers)
    deeds.push_back((value.empty() ? "removes " : "sets ") + name);
  if (!rule.rewrite.empty())
    deeds.push_back("rewrites to " + rule.rewrite);
  return joined(deeds, ", ");
}

std::string describe(const route& found, const ruling& decided, const site_policy& policy) {
  const auto denial =
      found.denied_by.empty() ? "" : ", since the pattern " + found.denied_by + " denies it";
  switch (found.what) {
  case route::action::not_found:
    return "404: there is nothing to send or run";
  case route::action::deny:
    return std::to_string(policy.deny_status) + denial;
  case route::action::redirect:
    return "a redirect to " + found.name;
  case route::action::send_file:
    return "sends the file " + found.filename;
  case route::action::run_script:
    return "runs " + found.filename + denial +
           (found.path_info.empty() ? "" : ", with PATH_INFO " + found.path_info) +
           (decided.query.empty() ? "" : ", with the query " + decided.query);
  default:
    return "400: the path is malformed";
  }
}

std::string outcome_of(const http_request& request, const ruling& decided,
                       const site_policy& policy) {
  if (decided.is_malformed)
    return "400: the path is malformed";
  const auto found = decided.destination(request, policy.routes);
  const auto* last = decided.answering();
  if (!last && found.what == route::action::send_file && request.method != "GET" &&
      request.method != "HEAD")
    return "405: the file " + found.filename + " takes only GET and HEAD";
  if (!last || (!last->given.proxy.empty() && !found.denied_by.empty()))
    return describe(found, decided, policy);
  const auto& given = last->given;
  if (given.deny != 0)
    return fmt::format("{}, denied by that rule", given.deny);
  if (given.respond)
    return fmt::format("{}, with that rule's text", given.status);
  if (given.proxy.empty())
    return fmt::format("{}, a redirect to {}", given.status, decided.location);
  return fmt::format("asks {} for {}", last->server.url, decided.location);
}

} // namespace

std::string explain_route(const settings& config, const imagined_request& asked) {
  const auto request = request_for(asked);
  const auto place = host_table{config}.find(request.host);
  if (!place)
    return "result: 421: no site has the host " + in_quotes(request.host) + '\n';
  const auto& site = config.served()[*place];
  auto text = site.name.empty() ? "" : "site: " + site.name + '\n';
  if (!request.secure && site.http.has_certificate() && site.http.https_only)
    return text + "result: a redirect to HTTPS\n";

  const site_policy policy{site};
  const auto decided = policy.rules.apply(request, policy.routes);
  for (const auto* each : decided.matched) {
    const auto deeds = describe(each->given);
    text += fmt::format("rule: {}{}{}\n", each->given.origin, deeds.empty() ? "" : ": ", deeds);
  }
  return text + "result: " + outcome_of(request, decided, policy) + '\n';
}

} // namespace troupe
