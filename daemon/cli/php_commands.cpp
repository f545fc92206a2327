#include "daemon/cli/php_commands.hpp"

#include "config/load.hpp"
#include "config/settings_file.hpp"
#include "config/text.hpp"
#include "daemon/cli/settings_path.hpp"
#include "php_bridge/ini/command_ini.hpp"
#include "php_bridge/ini/extension_names.hpp"
#include "php_bridge/ini/installation.hpp"

#include <build_extension_script.hpp>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <system_error>
#include <vector>

namespace troupe {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void become(std::vector<std::string> command, std::span<char*> more) {
  std::vector<char*> words(command.size());
  std::ranges::transform(command, words.begin(), [](std::string& each) { return each.data(); });
  words.insert(words.end(), more.begin(), more.end());
  words.push_back(nullptr);
  execvp(words.front(), words.data());
  throw std::system_error{errno, std::generic_category(), "cannot run " + command.front()};
}

/// Removes `OPTION VALUE` or `OPTION=VALUE` from the start of `words`. False if it is not there.
bool take_option(std::span<char*>& words, const std::string& option, std::string& value) {
  std::string_view rest = words.empty() ? "" : words.front();
  const bool is_alone = rest == option;
  if (take_until(rest, '=') != option)
    return false;
  value = is_alone && words.size() > 1 ? words[1] : rest;
  if (value.empty())
    throw std::runtime_error{option + " needs a value"};
  words = words.subspan(is_alone ? 2 : 1);
  return true;
}

/// Only the file's shape is checked: what it names may not exist until Composer has run.
named_texts top_level_ini(const fs::path& file) {
  settings unused;
  return file.empty()
             ? named_texts{}
             : read_settings_file(file, file, settings_table(unused)).entries_of("php.ini");
}

named_texts ini_of_site(const fs::path& file, const std::string& name) {
  auto all = load_settings({.file = file, .needs_site = false}).config;
  const auto found = std::ranges::find(all.sites, lower_case(name), &settings::name);
  if (found == all.sites.end())
    throw std::runtime_error{"--site: the settings have no site called " + in_quotes(name)};
  std::ranges::copy(found->php.ini, std::back_inserter(all.php.ini));
  return all.php.ini;
}

/// For `#!/usr/bin/env php`.
void put_first_on_path(const std::string& directory) {
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
  const char* path = std::getenv("PATH");
  setenv("PATH", (directory + ':' + (path && *path ? path : "/usr/bin:/bin")).c_str(), 1);
  // NOLINTEND(concurrency-mt-unsafe)
}

} // namespace

void become_php(std::span<char*> words) {
  std::string given;
  std::string site;
  while (take_option(words, "--config", given) || take_option(words, "--site", site)) {
  }
  auto file = choose_settings_path(given);
  // The settings that are worked out for a directory have nothing for a command.
  if (fs::is_directory(file))
    file.clear();
  php::export_command_ini(site.empty() ? top_level_ini(file) : ini_of_site(file, site));
  put_first_on_path(php::command().parent_path());
  become({php::command()}, words);
}

void become_extension_builder(const std::string& source, std::span<char*> configure_options) {
  std::string refused;
  for (const auto& [name, reason] : php::refused_extensions())
    refused += fmt::format("{} {}\n", name, reason);
  std::signal(SIGPIPE, SIG_DFL);
  become({"bash", "-c", build_extension_script, "troupe extension", php::prefix(),
          php::extension_directory(), refused, source},
         configure_options);
}

} // namespace troupe
