#include "config/load.hpp"

#include "config/settings_file.hpp"
#include "config/stores.hpp"
#include "config/table.hpp"
#include "config/text.hpp"

#include <unistd.h>

#include <algorithm>

namespace troupe {
namespace {

namespace fs = std::filesystem;

/// Where each key's final value came from.
using origins = std::map<std::string, std::string>;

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

void require(fs::file_type type, const fs::path& path, const std::string& origin) {
  const bool directory = type == fs::file_type::directory;
  const std::string expected = directory ? "expected a directory at " : "expected a file at ";
  std::error_code ignored;
  if (access(path.c_str(), directory ? X_OK : R_OK) != 0) {
    const auto cause = std::generic_category().message(errno);
    throw settings_error{origin, expected + in_quotes(path.native()) + ": " + cause};
  }
  if (fs::status(path, ignored).type() != type)
    throw settings_error{origin, expected + in_quotes(path.native()) + ", found something else"};
}

void check_link_target(const fs::path& path, const std::string& origin) {
  std::error_code error;
  const auto real = fs::canonical(path, error).native();
  if (error)
    throw settings_error{origin, "cannot use " + in_quotes(path.native()) + ": " + error.message()};
  bool unsafe = real == "/" || real == "/var" || real == "/home" || real == "/srv";
  for (const char* system : {"/etc/", "/proc/", "/sys/", "/dev/", "/tmp/", "/root/", "/usr/"})
    unsafe |= (real + '/').starts_with(system);
  if (unsafe)
    throw settings_error{origin, in_quotes(real) + " would expose the system's or others' files"};
}

void check_policy(const http_settings& http, const origins& from) {
  for (const auto& path : http.symlink_allow_paths)
    check_link_target(path, from.at("http.symlink_allow_paths"));
  if (http.deny_fallback.starts_with('/'))
    require(fs::file_type::regular, http.document_root.native() + http.deny_fallback,
            from.at("http.deny_fallback"));
  if (!http.error_pages.empty())
    require(fs::file_type::directory, http.error_pages, from.at("http.error_pages"));
}

void check_site(const settings& config, const origins& from) {
  const auto& entry = config.php.entry;
  if (!config.http.document_root.empty())
    require(fs::file_type::directory, config.http.document_root, from.at("http.document_root"));
  else if (!entry.is_absolute())
    throw settings_error{from.at("http.document_root"),
                         "false needs an absolute path as php.entry (ENTRY_FILE)"};
  check_policy(config.http, from);
  if (!entry.empty())
    require(fs::file_type::regular, entry, from.at("php.entry"));
  for (const auto& path : config.php.watch)
    if (access(path.c_str(), R_OK) != 0)
      throw settings_error{from.at("php.watch"), "expected a file or a directory at " +
                                                     in_quotes(path.native()) + ": " +
                                                     std::generic_category().message(errno)};
  if (config.php.worker_mode && lower_case(entry.extension().native()) != ".php")
    throw settings_error{from.at("php.worker_mode"),
                         "worker mode needs a .php file as php.entry (ENTRY_FILE)"};
  if (config.php.worker_mode && !config.http.deny_paths.empty() &&
      config.http.deny_fallback.starts_with('/'))
    throw settings_error{from.at("http.deny_fallback"),
                         "expected a status, since worker mode runs no script but php.entry"};
}

executor_settings load_executor(const std::string& name, const std::string& origin,
                                const std::map<std::string, written>& in_file) {
  executor_settings pool;
  pool.name = name;
  for (const auto& row : executor_table(pool)) {
    const bool applies = pool.type.empty() || pool.type == "fixed";
    const auto given = in_file.find(row.key);
    if (given != in_file.end() && !applies)
      throw settings_error{given->second.origin, "only a fixed executor has this key"};
    if (given != in_file.end())
      read_into(row, given->second);
    else if (applies)
      read_into(row,
                {.text = row.default_text, .origin = origin + row.key.substr(row.key.rfind('.'))});
  }
  return pool;
}

store_settings load_store(const std::string& key, const std::string& origin,
                          const std::map<std::string, written>& in_file,
                          const std::vector<store_settings>& earlier) {
  store_settings store;
  for (const auto& row : store_table(store, key))
    if (const auto given = in_file.find(row.key); given != in_file.end())
      read_into(row, given->second);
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

} // namespace

loaded_settings load_settings(const settings_sources& sources) {
  loaded_settings result;
  const auto table = settings_table(result.config);
  const auto in_file =
      sources.file.empty()
          ? std::map<std::string, written>{}
          : read_settings_file(sources.file, sources.copy.empty() ? sources.file : sources.copy,
                               table);
  const auto in_variables = read_variables(sources.variables, table, result.warnings);

  origins from;
  for (const auto& row : table) {
    const auto apply = [&](const written& value) {
      read_into(row, value);
      from[row.key] = value.origin;
    };
    apply({.text = row.default_text,
           .directory = fs::current_path(),
           .origin = row.key + " (" + row.variable + ')'});
    for (const auto* source : {&in_file, &in_variables})
      if (const auto found = source->find(row.key); found != source->end())
        apply(found->second);
  }

  if (const auto pools = in_file.find("executors"); pools != in_file.end())
    for (const auto& [name, origin] : pools->second.entries)
      result.config.executors.push_back(load_executor(name, origin, in_file));

  auto& stores = result.config.shared.stores;
  if (const auto listed = in_file.find(std::string{stores_key}); listed != in_file.end())
    for (const auto& [key, origin] : listed->second.entries)
      stores.push_back(load_store(key, origin, in_file, stores));

  if (sources.needs_site)
    check_site(result.config, from);
  if (const auto& bootstrap = result.config.async.bootstrap; !bootstrap.empty())
    require(fs::file_type::regular, bootstrap, from.at("async.bootstrap"));
  return result;
}

} // namespace troupe
