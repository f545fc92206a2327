#include "config/print.hpp"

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
void emit_entries(YAML::Emitter& yaml, const named_texts& entries) {
  yaml << (entries.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
  for (auto entry = entries.begin(); entry != entries.end();) {
    const auto& name = entry->first;
    const bool list = std::next(entry) != entries.end() && std::next(entry)->first == name;
    yaml << name;
    if (list)
      yaml << YAML::Flow << YAML::BeginSeq;
    for (; entry != entries.end() && entry->first == name; ++entry)
      if (may_be_secret(name, entry->second))
        yaml << YAML::LocalTag("hidden") << "";
      else
        yaml << entry->second;
    if (list)
      yaml << YAML::EndSeq;
  }
  yaml << YAML::EndMap;
}

void emit_value(YAML::Emitter& yaml, const field& type) {
  if (type.takes_map)
    emit_entries(yaml, type.show().entries);
  else if (type.takes_list)
    yaml << YAML::Flow << type.show().items;
  else
    yaml << type.show().text;
}

void emit_stores(YAML::Emitter& yaml, std::vector<store_settings>& stores) {
  yaml << "stores" << (stores.empty() ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
  for (auto& store : stores) {
    yaml << YAML::BeginMap;
    for (const auto& row : store_table(store, "store")) {
      yaml << row.name();
      if (row.name() == "password" && !store.password.empty() && store.password_file.empty())
        yaml << YAML::LocalTag("hidden");
      emit_value(yaml, row.type);
    }
    yaml << YAML::EndMap;
  }
  yaml << YAML::EndSeq;
}

void emit_executors(YAML::Emitter& yaml, std::vector<executor_settings>& pools) {
  yaml << "executors" << (pools.empty() ? YAML::Flow : YAML::Block) << YAML::BeginMap;
  for (auto& pool : pools) {
    yaml << pool.name << YAML::BeginMap;
    for (const auto& row : executor_table(pool)) {
      yaml << row.key.substr(row.key.rfind('.') + 1) << row.type.show().text;
      if (pool.type != "fixed")
        break;
    }
    yaml << YAML::EndMap;
  }
  yaml << YAML::EndMap;
}

std::string as_code(const std::string& text) {
  return text.empty() ? "none" : '`' + text + '`';
}

} // namespace

std::string settings_as_yaml(settings config) {
  YAML::Emitter yaml;
  yaml << YAML::BeginMap;
  std::string section;
  for (const auto& row : settings_table(config)) {
    if (row.section() != section) {
      if (section == "shared")
        emit_stores(yaml, config.shared.stores);
      if (!section.empty())
        yaml << YAML::EndMap;
      section = row.section();
      yaml << section << YAML::BeginMap;
    }
    yaml << row.name();
    emit_value(yaml, row.type);
  }
  yaml << YAML::EndMap;
  emit_executors(yaml, config.executors);
  yaml << YAML::EndMap;
  return std::string{yaml.c_str()} + '\n';
}

std::string settings_reference() {
  settings unused;
  std::ostringstream page;
  std::string section;
  executor_settings any;
  any.name = "NAME";
  auto rows = settings_table(unused);
  store_settings store;
  const auto store_rows = store_table(store, store_key("N"));
  rows.insert(std::ranges::find(rows.rbegin(), rows.rend(), "shared", &setting::section).base(),
              store_rows.begin(), store_rows.end());
  std::ranges::move(executor_table(any), std::back_inserter(rows));
  for (const auto& row : rows) {
    if (row.section() != section) {
      section = row.section();
      page << "\n### " << section << "\n\n"
           << "| Key | Variable | Default | Meaning | Takes |\n|---|---|---|---|---|\n";
    }
    page << "| " << as_code(row.key) << " | " << as_code(row.variable) << " | "
         << as_code(row.default_text) << " | " << row.meaning << " | " << row.type.expected
         << " |\n";
  }
  return page.str();
}

} // namespace troupe
