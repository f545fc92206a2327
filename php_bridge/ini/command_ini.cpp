#include "php_bridge/ini/command_ini.hpp"

#include "php_bridge/ini/directives.hpp"
#include "php_bridge/ini/extension_names.hpp"
#include "php_bridge/ini/installation.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <stdexcept>

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.

namespace troupe::php {
namespace {

namespace fs = std::filesystem;

constexpr auto scan_variable = "PHP_INI_SCAN_DIR";
constexpr std::string_view directory_prefix = "troupe-php-";

/// A script may start the system's PHP, which cannot load these extensions. There the constant is
/// empty, and so the rest of the file is a section for a path that no script has.
constexpr auto only_if_thread_safe = "troupe.section=ZEND_THREAD_SAFE \"PATH=/nonexistent\"\n"
                                     "[${troupe.section}]\n";

/// php.ini and conf.d have been read by then, and outrank it.
std::string default_line(std::string_view name, const std::string& text) {
  // A PHP before 8.3 can only pass over one without quotes.
  const bool is_plain = text.find_first_of("=\n\r\t;&|^$~(){}!\"'[]\\") == std::string::npos;
  return fmt::format("{0}=${{{0}:-{1}}}\n", name, is_plain ? text : in_ini_quotes(text));
}

/// The starts of the directives that say where things are, and so hold for a migration too.
constexpr auto about_surroundings = std::to_array<std::string_view>(
    {"curl.cainfo", "date.timezone", "extension_dir", "include_path", "mysqli.default_",
     "openssl.ca", "pdo_mysql.default_socket", "sendmail_path"});

/// Limits that are meant for requests, such as `disable_functions`, would break Composer.
bool is_for_commands(const std::string& name, const named_texts& ini) {
  return loads_extension(name) ||
         std::ranges::any_of(about_surroundings,
                             [&](std::string_view each) { return name.starts_with(each); }) ||
         std::ranges::any_of(ini, [&](const auto& each) {
           return loads_extension(each.first) &&
                  name.starts_with(extension_name(each.second) + '.');
         });
}

/// A command may change its directory before it starts another.
std::string anchored(const std::string& name, const std::string& given) {
  const bool is_path =
      name == "extension_dir" || (loads_extension(name) && given.find('/') != std::string::npos);
  std::error_code ignored;
  return is_path && fs::exists(given, ignored) ? fs::absolute(given).native() : given;
}

std::string text_for(const named_texts& ini) {
  auto text = only_if_thread_safe + default_line("extension_dir", extension_directory()) +
              default_line("include_path", default_include_path) +
              default_line("short_open_tag", "0") + default_line("memory_limit", "-1") +
              default_line("error_reporting", std::to_string(E_ALL & ~E_DEPRECATED)) +
              default_line("display_startup_errors", "0") + opcache_line();
  for (const auto& [name, given] : ini)
    if (is_for_commands(name, ini))
      text += ini_line(name, anchored(name, given));
  return text;
}

/// Others can write in the temporary directory, and whoever writes this file chooses what runs.
fs::path own_directory() {
  const char* chosen = std::getenv("TMPDIR");
  auto own = fs::absolute(chosen && *chosen ? chosen : "/tmp") /
             fmt::format("{}{}", directory_prefix, geteuid());
  const auto failure = "cannot keep PHP's settings in " + own.native();
  if (own.native().find(':') != std::string::npos)
    throw std::runtime_error{failure + ": PHP cannot take a path with a colon; change TMPDIR"};
  struct stat status {};
  if ((mkdir(own.c_str(), S_IRWXU) != 0 && errno != EEXIST) || lstat(own.c_str(), &status) != 0)
    throw std::system_error{errno, std::generic_category(), failure};
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    throw std::runtime_error{failure + ": it is not this user's alone"};
  return own;
}

/// Commands with the same settings share a directory, so nothing needs removing when one ends.
fs::path directory_with(const std::string& text) {
  auto directory = own_directory() / fmt::format("{:x}", std::hash<std::string>{}(text));
  fs::create_directory(directory);
  const auto draft = directory / std::to_string(getpid());
  if (!(std::ofstream{draft} << text << std::flush))
    throw std::system_error{errno, std::generic_category(), "cannot write " + draft.native()};
  fs::rename(draft, directory / "troupe.ini");
  return directory;
}

} // namespace

void export_command_ini(const named_texts& ini) {
  drop_command_ini();
  const auto own = directory_with(text_for(ini)).native();
  // An empty entry stands for conf.d, but an empty variable for no directory.
  const char* others = std::getenv(scan_variable);
  const auto all = !others ? ':' + own : *others ? others + (':' + own) : own;
  setenv(scan_variable, all.c_str(), /*replace=*/1);
}

void drop_command_ini() {
  const char* given = std::getenv(scan_variable);
  const std::string all = given ? given : "";
  const auto colon = all.rfind(':');
  const fs::path last = all.substr(colon + 1);
  if (!last.parent_path().filename().native().starts_with(directory_prefix))
    return;
  if (colon == 0)
    unsetenv(scan_variable);
  else
    setenv(scan_variable, colon == std::string::npos ? "" : all.substr(0, colon).c_str(), 1);
}

} // namespace troupe::php

// NOLINTEND(concurrency-mt-unsafe)
