#include "php_bridge/ini/session_directory.hpp"

#include "php_bridge/engine/zend.hpp"

#include <php_ini.h>
#include <php_main.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <cstdlib>
#include <string>
#include <system_error>

namespace troupe::php {
namespace {

decltype(php_register_internal_extensions_func) register_extensions = nullptr;

std::string_view variable(const char* name) {
  const char* text = std::getenv(name); // NOLINT(concurrency-mt-unsafe): no script runs yet.
  return text ? text : "";
}

std::string_view configured(std::string_view name, std::string_view otherwise = "") {
  const auto* entry = cfg_get_entry(name.data(), name.size());
  return entry && Z_TYPE_P(entry) == IS_STRING ? view(Z_STR_P(entry)) : otherwise;
}

void configure(std::string_view name, std::string_view text) {
  zval entry;
  ZVAL_NEW_STR(&entry, zend_string_init(text.data(), text.size(), true));
  zend_hash_str_update(php_ini_get_configuration_hash(), name.data(), name.size(), &entry);
}

bool has_chosen_place() {
  return configured("session.save_handler", "files") != "files" ||
         !configured("session.save_path").empty() || !configured("sys_temp_dir").empty() ||
         !variable("TMPDIR").empty();
}

/// The engine calls this once it has read the ini files, and before any extension reads them.
int configure_and_register() noexcept {
  const auto state = variable("STATE_DIRECTORY");
  if (state.empty() || has_chosen_place())
    return register_extensions();

  // A file's name is its session's id, so nobody else may list them.
  const auto directory = std::string{state.substr(0, state.find(':'))} + "/sessions";
  if ((mkdir(directory.c_str(), S_IRWXU) != 0 && errno != EEXIST) ||
      chmod(directory.c_str(), S_IRWXU) != 0) {
    spdlog::error("cannot keep sessions in {}: {}", directory,
                  std::generic_category().message(errno));
    return FAILURE;
  }
  configure("session.save_path", directory);
  // Debian's php.ini leaves old sessions to a timer, which does not look here.
  if (configured("session.gc_probability") == "0")
    configure("session.gc_probability", "1");
  return register_extensions();
}

} // namespace

void choose_session_directory() {
  register_extensions =
      std::exchange(php_register_internal_extensions_func, configure_and_register);
}

} // namespace troupe::php
