#include "php_bridge/ini/site_ini.hpp"

#include "php_bridge/engine/zend.hpp"
#include "php_bridge/ini/directives.hpp"

#include <sys/stat.h>
#include <zend_ini_scanner.h>

#include <algorithm>
#include <filesystem>
#include <stdexcept>

namespace troupe::php {
namespace {

/// The engine reads these once, as it starts.
bool is_for_all_sites(const std::string& name, const zend_ini_entry* entry) {
  return name == "extension" || name == "zend_extension" || name == "extension_dir" ||
         name == "browscap" || name == "phar.cache_list" || name == "max_input_time" ||
         name.starts_with("disable_") || name.starts_with("pdo.dsn.") ||
         name.starts_with("opcache.jit") ||
         (entry && entry->modifiable == ZEND_INI_SYSTEM &&
          (name.starts_with("opcache.") || name.starts_with("apc.")));
}

void on_line(zval* /*name*/, zval* given, zval* /*offset*/, int /*kind*/, void* into) noexcept {
  if (given)
    *static_cast<std::string*>(into) = view(Z_STR_P(given));
}

/// With its constants and switches worked out.
std::string evaluated(const std::string& name, const std::string& given) {
  std::string result;
  zend_parse_ini_string(ini_line(name, given).c_str(), true, ZEND_INI_SCANNER_NORMAL, on_line,
                        &result);
  return result;
}

[[nodiscard]] bool set(zend_ini_entry& entry, std::string_view text) {
  auto* value = zend_string_init(text.data(), text.size(), true);
  GC_MAKE_PERSISTENT_LOCAL(value);
  const bool is_taken =
      !entry.on_modify || entry.on_modify(&entry, value, entry.mh_arg1, entry.mh_arg2,
                                          entry.mh_arg3, ZEND_INI_STAGE_STARTUP) == SUCCESS;
  if (auto* unused = is_taken ? std::exchange(entry.value, value) : value)
    zend_string_release(unused);
  return is_taken;
}

zend_ini_entry* find_directive(std::string_view name) {
  return find_in<zend_ini_entry>(EG(ini_directives), name);
}

std::string_view value_of(std::string_view name) {
  const auto* value = find_directive(name)->value;
  return value ? view(value) : "";
}

void separate_sessions(const settings& site) {
  constexpr auto directive = "session.save_path";
  std::filesystem::path common = value_of(directive);
  // With `N;PATH`, it is the operator who makes the directories.
  if (std::ranges::count(site.php.ini, directive, &named_texts::value_type::first) > 0 ||
      value_of("session.save_handler") != "files" || common.native().find(';') != std::string::npos)
    return;
  if (common.empty())
    common = value_of("sys_temp_dir").empty() ? std::filesystem::temp_directory_path()
                                              : value_of("sys_temp_dir");

  // Others can write in the temporary directory, and may have got there first.
  const auto own = common / ("troupe-sessions-" + std::to_string(geteuid()) + '-' + site.name);
  struct stat status {};
  if ((mkdir(own.c_str(), S_IRWXU) != 0 && errno != EEXIST) || lstat(own.c_str(), &status) != 0)
    throw std::system_error{errno, std::generic_category(),
                            "cannot keep sessions in " + own.native()};
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
      !set(*find_directive(directive), own.native()))
    throw std::runtime_error{"cannot keep sessions in " + own.native() + ": it is not Troupe's"};
}

} // namespace

void apply_site_directives(const settings& site) {
  for (const auto& [name, given] : site.php.ini) {
    const auto refuse = [&, &name = name](const char* before, const char* after) {
      throw std::runtime_error{site.log_prefix() + "php.ini: " + before + '"' + name + '"' + after};
    };
    auto* entry = find_directive(name);
    if (is_for_all_sites(name, entry))
      refuse("", " holds for all sites, so set it at the top level");
    if (!entry)
      refuse("PHP has no directive named ", "");
    if (!set(*entry, evaluated(name, given)))
      refuse("PHP does not take this value of ", "");
  }
}

void apply_site_ini(const settings& site) {
  apply_site_directives(site);
  separate_sessions(site);
}

} // namespace troupe::php
