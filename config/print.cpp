#include "config/print.hpp"

#include "config/background.hpp"
#include "config/rules.hpp"
#include "config/secrets.hpp"
#include "config/stores.hpp"
#include "config/table.hpp"

#include <yaml-cpp/emitter.h>
#include <yaml-cpp/stlemitter.h>

#include <algorithm>
#include <sstream>

namespace troupe {
namespace {

/// Neighbours of one name came from a list, and go back into one.
void emit_entries(YAML::Emitter& yaml, const named_texts& entries, bool has_secrets) {
  yaml << (entries.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
  for (auto entry = entries.begin(); entry != entries.end();) {
    const auto& name = entry->first;
    const bool list = std::next(entry) != entries.end() && std::next(entry)->first == name;
    yaml << name;
    if (list)
      yaml << YAML::Flow << YAML::BeginSeq;
    for (; entry != entries.end() && entry->first == name; ++entry)
      if (has_secrets && may_be_secret(name, entry->second))
        yaml << YAML::LocalTag("hidden") << "";
      else
        yaml << entry->second;
    if (list)
      yaml << YAML::EndSeq;
  }
  yaml << YAML::EndMap;
}

void emit_value(YAML::Emitter& yaml, const field& type, bool has_secrets = false) {
  if (type.is_secret && !type.show().text.empty())
    yaml << YAML::LocalTag("hidden") << "";
  else if (type.takes_map)
    emit_entries(yaml, type.show().entries, has_secrets);
  else if (type.takes_list && type.show().text.empty())
    yaml << YAML::Flow << type.show().items;
  else
    yaml << type.show().text;
}

void emit_store(YAML::Emitter& yaml, store_settings& store, table_of<store_settings> rows_for) {
  yaml << YAML::BeginMap;
  for (const auto& row : rows_for(store, "store")) {
    yaml << row.name();
    if (row.name() == "password" && !store.password.empty() && store.password_file.empty())
      yaml << YAML::LocalTag("hidden");
    emit_value(yaml, row.type);
  }
  yaml << YAML::EndMap;
}

void emit_stores(YAML::Emitter& yaml, std::vector<store_settings>& stores) {
  yaml << "stores" << (stores.empty() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
  for (auto& store : stores)
    emit_store(yaml, store, store_table);
  yaml << YAML::EndSeq;
}

void emit_queues(YAML::Emitter& yaml, std::vector<queue_settings> queues) {
  std::erase_if(queues, [](const auto& each) { return !each.is_named; });
  yaml << "queues" << (queues.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
  for (auto& queue : queues) {
    yaml << queue.name << YAML::BeginMap;
    for (const auto& row : queue_table(queue, "queue"))
      emit_value(yaml << row.name(), row.type);
    yaml << YAML::EndMap;
  }
  yaml << YAML::EndMap;
}

void emit_executors(YAML::Emitter& yaml, std::vector<executor_settings>& pools) {
  yaml << "executors" << (pools.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
  for (auto& pool : pools) {
    yaml << pool.name << YAML::BeginMap;
    for (const auto& row : executor_table(pool, "pool")) {
      yaml << row.name() << row.type.show().text;
      if (pool.type != "fixed")
        break;
    }
    yaml << YAML::EndMap;
  }
  yaml << YAML::EndMap;
}

/// With only the keys that are set.
template <class Item>
void emit_list(YAML::Emitter& yaml, const char* name, std::vector<Item>& items,
               table_of<Item> rows_for) {
  yaml << name << (items.empty() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
  Item blank;
  const auto unset = rows_for(blank, name);
  for (auto& item : items) {
    yaml << YAML::BeginMap;
    auto as_unset = unset.begin();
    for (const auto& row : rows_for(item, name)) {
      const auto shown = row.type.show();
      bool is_set = shown.text != as_unset++->type.show().text || !shown.items.empty() ||
                    !shown.entries.empty();
      if constexpr (requires { item.respond; })
        is_set = is_set || (row.type.takes_lines && item.respond);
      if (is_set)
        emit_value(yaml << row.name(), row.type, /*has_secrets=*/row.name() != "headers");
    }
    yaml << YAML::EndMap;
  }
  yaml << YAML::EndSeq;
}

/// With sites, the top level has only what is for all of them, or for a client that names none of
/// them. Each site has the rest in full.
bool is_shown(const setting& row, const settings& config) {
  if (!config.sites.empty())
    return row.reach == scope::daemon || row.key == "php.ini" || row.key == "http.tls_cert" ||
           row.key == "http.tls_key" || row.key == "http.access_log";
  return config.name.empty() ? row.key != "name" : row.reach == scope::site;
}

void emit_settings(YAML::Emitter& yaml, settings& config) {
  yaml << YAML::BeginMap;
  std::string section;
  const auto enter = [&](const std::string& next) {
    if (section == "shared" && config.sites.empty())
      emit_stores(yaml, config.shared.stores);
    if (section == "jobs" && config.jobs.redis)
      emit_store(yaml << "redis", *config.jobs.redis, jobs_redis_table);
    if (!section.empty())
      yaml << YAML::EndMap;
    if (section = next; !section.empty())
      yaml << section << YAML::BeginMap;
  };
  for (const auto& row : settings_table(config)) {
    if (!is_shown(row, config))
      continue;
    if (row.section() != section)
      enter(row.section());
    emit_value(yaml << row.name(), row.type, /*has_secrets=*/section == "php");
  }
  enter("");
  if (config.sites.empty()) {
    emit_executors(yaml, config.executors);
    emit_list(yaml, "rules", config.rules, rule_table);
    emit_queues(yaml, config.queues);
    emit_list(yaml, "schedules", config.schedules, schedule_table);
    emit_list(yaml, "services", config.services, service_table);
  } else {
    yaml << "sites" << YAML::BeginSeq;
    for (auto& each : config.sites)
      emit_settings(yaml, each);
    yaml << YAML::EndSeq;
  }
  yaml << YAML::EndMap;
}

std::string as_code(const std::string& text) {
  return text.empty() ? "none" : '`' + text + '`';
}

/// `rules[N].path` is under `rules`.
std::string heading_of(const setting& row) {
  const auto section = row.section();
  return section.empty() ? "Top level" : section.substr(0, section.find('['));
}

} // namespace

std::string settings_as_yaml(settings config) {
  YAML::Emitter yaml;
  emit_settings(yaml, config);
  return std::string{yaml.c_str()} + '\n';
}

std::string settings_reference() {
  settings unused;
  std::ostringstream page;
  std::string section;
  auto rows = settings_table(unused);
  const auto add = [&](const std::string& after_section, const std::vector<setting>& more) {
    const auto last =
        std::ranges::find(rows.rbegin(), rows.rend(), after_section, &setting::section);
    rows.insert(after_section.empty() ? rows.end() : last.base(), more.begin(), more.end());
  };
  add("shared", store_table(unused.shared.stores.emplace_back(), item_key(stores_key, "N")));
  add("jobs", jobs_redis_table(unused.jobs.redis.emplace(), jobs_redis_key));
  add("", executor_table(unused.executors.emplace_back(), "executors.NAME"));
  add("", rule_table(unused.rules.emplace_back(), "rules[N]"));
  add("", queue_table(unused.queues.emplace_back(), "queues.NAME"));
  add("", schedule_table(unused.schedules.emplace_back(), "schedules[N]"));
  add("", service_table(unused.services.emplace_back(), "services[N]"));
  for (const auto& row : rows) {
    if (heading_of(row) != section) {
      section = heading_of(row);
      page << "\n### " << section << "\n\n"
           << "| Key | Variable | Default | Meaning | Takes |\n|---|---|---|---|---|\n";
    }
    page << "| " << as_code(row.key) << (row.reach == scope::daemon ? " †" : "") << " | "
         << as_code(row.variable) << " | " << as_code(row.default_text) << " | " << row.meaning
         << " | " << row.type.expected << " |\n";
  }
  return page.str();
}

} // namespace troupe
