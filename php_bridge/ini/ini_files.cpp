#include "php_bridge/ini/ini_files.hpp"

#include "config/text.hpp"
#include "php_bridge/engine/tables.hpp"
#include "php_bridge/ini/directives.hpp"
#include "php_bridge/ini/extension_names.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <zend_extensions.h>
#include <zend_ini_scanner.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <vector>

// libphp exports these, but no header has them.
extern "C" char* php_ini_opened_path;
extern "C" char* php_ini_scanned_path;

namespace troupe::php {
namespace {

namespace fs = std::filesystem;

/// PHP's own list leaves out the files that it failed on.
std::vector<fs::path> ini_files() {
  std::vector<fs::path> files;
  if (php_ini_opened_path)
    files.emplace_back(php_ini_opened_path);
  if (!php_ini_scanned_path)
    return files;
  std::istringstream directories{std::string{php_ini_scanned_path} + ':'};
  for (std::string directory; std::getline(directories, directory, ':');) {
    if (directory.empty())
      directory = PHP_CONFIG_FILE_SCAN_DIR;
    std::error_code error;
    for (const auto& each : fs::directory_iterator{directory, error})
      if (std::error_code ignored;
          each.path().native().ends_with(".ini") && each.is_regular_file(ignored))
        files.push_back(each.path());
    if (error == std::errc::permission_denied)
      throw std::system_error{error, "cannot read " + directory};
  }
  return files;
}

struct parsed_file {
  named_texts directives;
  /// PHP loads no extension from a `[PATH=...]` or `[HOST=...]` section.
  bool in_special_section = false;
};

void on_ini_line(zval* name, zval* given, zval* /*offset*/, int kind, void* into) noexcept {
  auto& file = *static_cast<parsed_file*>(into);
  auto word = lower_case(view(Z_STR_P(name)));
  if (kind == ZEND_INI_PARSER_SECTION)
    file.in_special_section = word.starts_with("path") || word.starts_with("host");
  else if (kind == ZEND_INI_PARSER_ENTRY && given && !file.in_special_section)
    file.directives.emplace_back(std::move(word), view(Z_STR_P(given)));
}

named_texts directives_in(const fs::path& path) {
  const std::ifstream source{path};
  if (!source)
    throw std::system_error{errno, std::generic_category(), "cannot read " + path.native()};
  std::ostringstream text;
  text << source.rdbuf();
  parsed_file file;
  if (zend_parse_ini_string(text.str().c_str(), true, ZEND_INI_SCANNER_NORMAL, on_ini_line,
                            &file) != SUCCESS)
    throw std::runtime_error{path.native() + " has a syntax error; the lines above say where"};
  return std::move(file.directives);
}

bool has_module(std::string_view name) {
  return find_in<zend_module_entry>(&module_registry, lower_case(name)) != nullptr;
}

// These go by name, since an extension may clear the engine's handle on it, as OPcache does.
bool is_module(void* library) {
  auto* const entry = reinterpret_cast<zend_module_entry* (*)()>(dlsym(library, "get_module"));
  return entry && has_module(entry()->name);
}

bool is_zend_extension(void* library) {
  const auto* entry = static_cast<const zend_extension*>(dlsym(library, "zend_extension_entry"));
  return entry && zend_get_extension(entry->name);
}

/// Looks where PHP does, for a library that `is_in_use`.
bool is_loaded(const std::string& name, bool (*is_in_use)(void*)) {
  const std::string directory = INI_STR("extension_dir");
  const auto in_directory = directory + '/' + name;
  const auto as_given = name.find('/') == std::string::npos ? in_directory : name;
  return std::ranges::any_of(std::vector{as_given, in_directory, in_directory + ".so"},
                             [&](const std::string& path) {
                               auto* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
                               if (!library)
                                 return false;
                               const bool used = is_in_use(library);
                               dlclose(library);
                               return used;
                             });
}

/// A php.ini from another PHP names extensions, such as `curl`, that are part of this one.
bool is_built_in(const std::string& name) {
  return has_module(name.ends_with(".so") ? name.substr(0, name.rfind('.')) : name);
}

void check_extensions(const named_texts& directives, const std::string& origin) {
  refuse_unsafe_extensions(directives, origin);
  for (const auto& [key, name] : directives)
    if (key_for(key, name) != key)
      throw std::runtime_error{
          fmt::format("{}: write zend_extension={}, not extension=", origin, name)};
  const auto missing = std::ranges::find_if(directives, [](const auto& directive) {
    const auto& [key, name] = directive;
    return !name.empty() &&
           ((key == "extension" && !is_loaded(name, is_module) && !is_built_in(name)) ||
            (key == "zend_extension" && !is_loaded(name, is_zend_extension)));
  });
  if (missing != directives.end())
    throw std::runtime_error{origin + ": the " + missing->first + " \"" + missing->second +
                             "\" did not load; PHP's warning says why"};
}

} // namespace

void refuse_unsafe_extensions(const named_texts& ini, const std::string& origin) {
  for (const auto& [key, name] : ini)
    if (loads_extension(key))
      refuse_if_unsafe(name, origin);
}

void check_ini_files_and_extensions(const settings& config) {
  for (const auto& file : ini_files())
    check_extensions(directives_in(file), file);
  auto from_settings = config.php.ini;
  for (auto& [key, name] : from_settings)
    key = key_for(key, name);
  check_extensions(from_settings, "php.ini");
  // A file may have any name.
  for (const auto& module : buckets(module_registry))
    if (!Z_ISUNDEF(module.val))
      refuse_if_unsafe(view(module.key), "php.ini");
}

} // namespace troupe::php
