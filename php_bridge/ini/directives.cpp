#include "php_bridge/ini/directives.hpp"

#include "config/text.hpp"
#include "php_bridge/ini/extension_names.hpp"
#include "php_bridge/ini/installation.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace troupe::php {
namespace {

using directive_list = std::initializer_list<std::pair<std::string_view, std::string_view>>;

void set_defaults(HashTable* table, directive_list defaults) {
  for (const auto& [name, text] : defaults) {
    zval entry;
    ZVAL_NEW_STR(&entry, zend_string_init(text.data(), text.size(), true));
    zend_hash_str_update(table, name.data(), name.size(), &entry);
  }
}

void common_defaults(HashTable* table) {
  set_defaults(table, {{"extension_dir", extension_directory().native()}});
  set_defaults(table, {{"include_path", default_include_path}, {"short_open_tag", "0"}});
  // Each thread would ask for the same one, and any local user could pause a request with it.
  set_defaults(table, {{"xdebug.control_socket", "no"}});
}

/// As in the php.ini of Debian's FPM.
void server_defaults(HashTable* table) {
  common_defaults(table);
  set_defaults(table, {{"display_errors", "0"},
                       {"display_startup_errors", "0"},
                       {"enable_dl", "0"},
                       {"error_reporting", std::to_string(E_ALL & ~E_DEPRECATED)},
                       {"log_errors", "1"},
                       {"expose_php", "0"},
                       {"output_buffering", "4096"},
                       {"zend.exception_string_param_max_len", "0"},
                       {"register_argc_argv", "0"},
                       {"request_order", "GP"},
                       {"zend.assertions", "-1"},
                       {"zend.exception_ignore_args", "1"}});
}

void script_defaults(HashTable* table) {
  common_defaults(table);
  set_defaults(table, {{"display_errors", "1"},
                       {"html_errors", "0"},
                       {"register_argc_argv", "1"},
                       {"max_execution_time", "0"},
                       {"opcache.enable_cli", "1"}});
}

/// Whether php.ini's own rules should read it: a switch, or constants such as `E_ALL & ~E_NOTICE`.
bool is_expression(std::string_view text) {
  static constexpr std::array switches{"on", "off", "true", "false", "yes", "no"};
  if (std::ranges::any_of(switches, [&](std::string_view word) {
        return zend_binary_strcasecmp(text.data(), text.size(), word.data(), word.size()) == 0;
      }))
    return true;
  return text.find("E_") <= text.find_first_not_of("~( ") && text.find("E_") != text.npos &&
         text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_ &|^~()") == text.npos;
}

} // namespace

std::string in_ini_quotes(std::string_view text) {
  std::string result = "\"";
  for (const char each : text) {
    if (each == '"' || each == '\\' || each == '$')
      result += '\\';
    result += each;
  }
  return result + '"';
}

bool loads_extension(std::string_view name) {
  const auto key = lower_case(name);
  return key == "extension" || key == "zend_extension";
}

std::string key_for(const std::string& name, const std::string& given) {
  return name == "extension" && extension_name(given) == "xdebug" ? "zend_extension" : name;
}

std::string ini_line(const std::string& name, const std::string& given) {
  return key_for(name, given) + '=' + (is_expression(given) ? given : in_ini_quotes(given)) + '\n';
}

std::string opcache_line() {
  // From PHP 8.5, it is built in.
  return PHP_VERSION_ID < 80500 ? ini_line("zend_extension", extension_directory() / "opcache.so")
                                : "";
}

void give_directives(sapi_module_struct& sapi, const settings& config, purpose use) {
  static std::string text;
  text = opcache_line();
  for (const auto& [name, given] : config.php.ini)
    text += ini_line(name, given);
  // A body is complete before PHP sees it, and any other value arms the engine's own timer.
  text += "max_input_time=-1\n";
  // Not safe with threads: see roles/xdebug.cpp.
  text += "xdebug.use_compression=0\n";
  sapi.ini_entries = text.c_str();
  sapi.ini_defaults = use == purpose::serve ? server_defaults : script_defaults;
}

void check_directives(const settings& config) {
  // PHP reads these three kinds from its ini file without registering them.
  for (const auto& [name, given] : config.php.ini)
    if (name != "extension" && name != "zend_extension" && !name.starts_with("pdo.dsn.") &&
        !zend_hash_str_exists(EG(ini_directives), name.data(), name.size()))
      throw std::runtime_error{"php.ini: PHP has no directive named \"" + name + "\""};
}

} // namespace troupe::php
