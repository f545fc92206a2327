#include "config/load.hpp"

#include "config/checks.hpp"
#include "config/rules.hpp"
#include "config/settings_file.hpp"
#include "config/stores.hpp"
#include "config/table.hpp"
#include "config/text.hpp"

#include <algorithm>

namespace troupe {
namespace {

namespace fs = std::filesystem;

void read_into(const setting& row, const written& value) {
  if (row.type.read(value))
    return;
  if (row.type.may_hold_secret)
    throw settings_error{value.origin, "expected " + row.type.expected};
  // The item at fault follows the longest start of the list that is right: one may need another.
  auto culprit = value.text;
  for (auto start = value; !start.items.empty();) {
    culprit = start.items.back();
    start.items.pop_back();
    if (row.type.read(start))
      break;
  }
  throw settings_error{
      value.origin, "expected " + row.type.expected + ", got " +
                        (culprit.empty() && value.items.empty() ? "nothing" : in_quotes(culprit))};
}

executor_settings load_executor(const std::string& name, const std::string& origin,
                                const written_settings& in_file) {
  executor_settings pool;
  pool.name = name;
  for (const auto& row : executor_table(pool)) {
    const bool applies = pool.type.empty() || pool.type == "fixed";
    const auto* given = in_file.find(row.key);
    if (given && !applies)
      throw settings_error{given->origin, "only a fixed executor has this key"};
    if (given)
      read_into(row, *given);
    else if (applies)
      read_into(row,
                {.text = row.default_text, .origin = origin + row.key.substr(row.key.rfind('.'))});
  }
  return pool;
}

store_settings load_store(const std::string& key, const std::string& origin,
                          const written_settings& in_file,
                          const std::vector<store_settings>& earlier) {
  store_settings store;
  for (const auto& row : store_table(store, key))
    if (const auto* given = in_file.find(row.key))
      read_into(row, *given);
    else
      read_into(row, {.text = row.default_text, .origin = origin + row.key.substr(key.size())});
  complete_store(store, origin);
  for (const auto* file : {&store.tls_ca, &store.tls_cert, &store.tls_key})
    if (!file->empty())
      require(fs::file_type::regular, *file, origin);
  for (const auto& other : earlier)
    if (const auto taken = std::ranges::find_first_of(store.match, other.match);
        taken != store.match.end())
      throw settings_error{origin, "an earlier store has the pattern " + in_quotes(*taken)};
  return store;
}

rule_settings load_rule(const std::string& key, const std::string& origin,
                        const written_settings& in_file) {
  rule_settings rule{origin};
  for (const auto& row : rule_table(rule, key))
    if (const auto* given = in_file.find(row.key))
      read_into(row, *given);
  complete_rule(rule);
  return rule;
}

/// Each source overrides those before it.
origins load_rows(settings& config, std::initializer_list<const written_settings*> sources) {
  origins from;
  for (const auto& row : settings_table(config)) {
    const auto apply = [&](const written& value) {
      read_into(row, value);
      from[row.key] = value.origin;
    };
    apply({.text = row.default_text,
           .directory = fs::current_path(),
           .origin = row.variable.empty() ? row.key : row.key + " (" + row.variable + ')'});
    for (const auto* source : sources)
      if (const auto* given = source->find(row.key))
        apply(*given);
  }
  config.http.acme = config.http.acme && config.http.tls_cert.empty();
  return from;
}

void load_lists(settings& config, const written_settings& in_file) {
  for (const auto& [name, origin] : in_file.entries_of("executors"))
    config.executors.push_back(load_executor(name, origin, in_file));
  for (const auto& [key, origin] : in_file.entries_of("rules"))
    config.rules.push_back(load_rule(key, origin, in_file));
  auto& stores = config.shared.stores;
  for (const auto& [key, origin] : in_file.entries_of(stores_key)) {
    stores.push_back(load_store(key, origin, in_file, stores));
    if (!config.name.empty() && !in_file.find(key + ".prefix"))
      stores.back().prefix += config.name + ':';
  }
}

void add_missing(auto& own, const auto& inherited, auto key) {
  for (const auto& each : inherited)
    if (std::ranges::count(own, std::invoke(key, each), key) == 0)
      own.push_back(each);
}

void inherit_lists(settings& site, const settings& top) {
  site.rules.insert(site.rules.begin(), top.rules.begin(), top.rules.end());
  add_missing(site.executors, top.executors, &executor_settings::name);
  add_missing(site.php.environment, top.php.environment, &named_texts::value_type::first);
  for (auto store : top.shared.stores) {
    store.prefix += site.name + ':';
    for (const auto& own : site.shared.stores)
      for (const auto& pattern : own.match)
        std::erase(store.match, pattern);
    if (!store.match.empty())
      site.shared.stores.push_back(std::move(store));
  }
}

/// `*.example.com` gives `_.example.com`.
std::string name_from_host(std::string host) {
  std::ranges::replace_if(
      host, [](char each) { return each == '*' || each == ':' || each == '[' || each == ']'; },
      '_');
  return host.substr(0, 64);
}

void check_what_is_run(const settings& config, const origins& from, bool needs_site) {
  if (needs_site)
    check_site(config, from);
  if (!config.async.bootstrap.empty())
    require(fs::file_type::regular, config.async.bootstrap, from.at("async.bootstrap"));
}

/// What a site says of its certificate outweighs all that it inherits.
void choose_certificate(http_settings& http, const written_settings& own) {
  const bool has_own_file = own.find("http.tls_cert") && !http.tls_cert.empty();
  const auto* asked = own.find("http.acme");
  if (asked && !has_own_file && as::flag(http.acme).read(*asked) && http.acme)
    http.tls_cert.clear();
  if (http.tls_cert.empty() && !own.find("http.tls_key"))
    http.tls_key.clear();
}

settings load_site(const settings& top, const written_settings& in_file,
                   const written_settings& in_variables, const written_settings& own,
                   bool needs_site) {
  settings site;
  auto from = load_rows(site, {&in_file, &in_variables, &own});
  if (!own.find("hosts") || site.hosts.empty())
    throw settings_error{own.origin, "hosts is required, such as [example.com]"};
  if (site.name.empty()) {
    site.name = name_from_host(site.hosts.front());
    from["name"] = own.origin;
  }
  // A default that does not suit it is the site's fault.
  for (auto& [key, origin] : from)
    if (!own.find(key) && key != "name")
      origin = own.origin + ", from " + origin;
  // The engine has the top level's already.
  site.php.ini = own.entries_of("php.ini");
  choose_certificate(site.http, own);

  load_lists(site, own);
  inherit_lists(site, top);
  check_distinct(site, top.sites, from);
  check_what_is_run(site, from, needs_site);
  return site;
}

} // namespace

loaded_settings load_settings(const settings_sources& sources) {
  loaded_settings result;
  auto& config = result.config;
  const auto table = settings_table(config);
  const auto in_file =
      sources.file.empty()
          ? written_settings{}
          : read_settings_file(sources.file, sources.copy.empty() ? sources.file : sources.copy,
                               table);
  const written_settings in_variables{read_variables(sources.variables, table, result.warnings)};

  const auto from = load_rows(config, {&in_file, &in_variables});
  if (!config.name.empty())
    throw settings_error{from.at("name"), "only an entry of sites has a name"};
  if (in_file.find("hosts") && !in_file.sites.empty())
    throw settings_error{from.at("hosts"), "with sites, each of them has its own"};
  load_lists(config, in_file);
  for (const auto& each : in_file.sites)
    config.sites.push_back(load_site(config, in_file, in_variables, each, sources.needs_site));
  if (config.sites.empty())
    check_what_is_run(config, from, sources.needs_site);
  if (sources.needs_site)
    check_listeners(config, from);
  return result;
}

} // namespace troupe
