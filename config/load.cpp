#include "config/load.hpp"

#include "config/background.hpp"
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
  for (const auto& row : executor_table(pool, "executors." + name)) {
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

/// A key that is not given takes its default.
template <class Item>
Item load_item(Item item, table_of<Item> rows_for, const std::string& key,
               const std::string& origin, const written_settings& in_file) {
  for (const auto& row : rows_for(item, key))
    if (const auto* given = in_file.find(row.key))
      read_into(row, *given);
    else
      read_into(row, {.text = row.default_text, .origin = origin + row.key.substr(key.size())});
  return item;
}

/// A key that is not given is left to `complete`.
template <class Item>
std::vector<Item> load_list(const std::string& name, table_of<Item> rows_for,
                            void (*complete)(Item&), const written_settings& in_file) {
  std::vector<Item> items;
  for (const auto& [key, origin] : in_file.entries_of(name)) {
    auto& item = items.emplace_back(Item{origin});
    for (const auto& row : rows_for(item, key))
      if (const auto* given = in_file.find(row.key))
        read_into(row, *given);
    complete(item);
  }
  return items;
}

store_settings load_store(table_of<store_settings> rows_for, const std::string& key,
                          const std::string& origin, const written_settings& in_file,
                          const std::string& site) {
  auto store = load_item({}, rows_for, key, origin, in_file);
  complete_store(store, origin);
  for (const auto* file : {&store.tls_ca, &store.tls_cert, &store.tls_key})
    if (!file->empty())
      require(fs::file_type::regular, *file, origin);
  if (!site.empty() && !in_file.find(key + ".prefix"))
    store.prefix += site + ':';
  return store;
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
  config.rules = load_list("rules", rule_table, complete_rule, in_file);
  config.schedules = load_list("schedules", schedule_table, complete_schedule, in_file);
  config.services = load_list("services", service_table, complete_service, in_file);
  for (const auto& [key, origin] : in_file.entries_of(stores_key)) {
    auto store = load_store(store_table, key, origin, in_file, config.name);
    check_patterns(store, config.shared.stores, origin);
    config.shared.stores.push_back(std::move(store));
  }
  if (const auto* given = in_file.find(jobs_redis_key))
    config.jobs.redis =
        load_store(jobs_redis_table, jobs_redis_key, given->origin, in_file, config.name);
  for (const auto& [name, origin] : in_file.entries_of("queues")) {
    check_queue_name(name, origin);
    config.queues.push_back(load_item({.name = name, .is_named = true}, queue_table,
                                      "queues." + name, origin, in_file));
  }
}

void add_built_in_queues(settings& config) {
  for (const std::string name : {"default", schedules_queue})
    if (std::ranges::count(config.queues, name, &queue_settings::name) == 0)
      config.queues.push_back(load_item({.name = name}, queue_table, name, name, {}));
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
  add_missing(site.queues, top.queues, &queue_settings::name);
  if (!site.jobs.redis && top.jobs.redis)
    site.jobs.redis.emplace(*top.jobs.redis).prefix += site.name + ':';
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
  if (needs_site) {
    check_site(config, from);
    check_background(config);
  }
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
      origin.insert(0, own.origin + ", from ");
  // The engine has the top level's already.
  site.php.ini = own.entries_of("php.ini");
  choose_certificate(site.http, own);

  load_lists(site, own);
  inherit_lists(site, top);
  check_distinct(site, top.sites, from);
  check_what_is_run(site, from, needs_site);
  return site;
}

written_settings read_file(const settings_sources& sources, const std::vector<setting>& table) {
  if (sources.file.empty())
    return {};
  if (sources.text)
    return read_settings_text(sources.file, *sources.text, table);
  return read_settings_file(sources.file, sources.copy.empty() ? sources.file : sources.copy,
                            table);
}

} // namespace

loaded_settings load_settings(const settings_sources& sources) {
  loaded_settings result;
  auto& config = result.config;
  const auto table = settings_table(config);
  const auto in_file = read_file(sources, table);
  const written_settings in_variables{read_variables(sources.variables, table, result.warnings)};

  const auto from = load_rows(config, {&in_file, &in_variables});
  if (!config.name.empty())
    throw settings_error{from.at("name"), "only an entry of sites has a name"};
  if (in_file.find("hosts") && !in_file.sites.empty())
    throw settings_error{from.at("hosts"), "with sites, each of them has its own"};
  load_lists(config, in_file);
  add_built_in_queues(config);
  for (const auto* key : {"schedules", "services"})
    if (const auto given = in_file.entries_of(key); !given.empty() && !in_file.sites.empty())
      throw settings_error{given.front().second,
                           "with sites, put it in the site whose code it runs"};
  for (const auto& each : in_file.sites)
    config.sites.push_back(load_site(config, in_file, in_variables, each, sources.needs_site));
  if (config.sites.empty())
    check_what_is_run(config, from, sources.needs_site);
  if (sources.needs_site)
    check_listeners(config, from);
  return result;
}

} // namespace troupe
