#include "php_bridge/ini/user_ini.hpp"

#include "php_bridge/engine/zend.hpp"

#include <php_ini.h>

#include <map>

namespace troupe::php {
namespace {

class directory_ini {
public:
  directory_ini() { zend_hash_init(&directives_, 0, nullptr, config_zval_dtor, true); }
  directory_ini(const directory_ini&) = delete;
  directory_ini& operator=(const directory_ini&) = delete;
  ~directory_ini() { zend_hash_destroy(&directives_); }

  void apply(const char* directory) {
    if (const auto now = sapi_get_request_time(); now >= expires_) {
      zend_hash_clean(&directives_);
      php_parse_user_ini_file(directory, PG(user_ini_filename), &directives_);
      // It would arm the engine's own timer; see directives.cpp.
      zend_hash_str_del(&directives_, ZEND_STRL("max_input_time"));
      expires_ = now + static_cast<double>(PG(user_ini_cache_ttl));
    }
    php_ini_activate_config(&directives_, PHP_INI_PERDIR, PHP_INI_STAGE_HTACCESS);
  }

private:
  HashTable directives_{};
  double expires_ = 0;
};

thread_local std::map<std::string, directory_ini, std::less<>> by_directory;

void apply_file_in(std::string_view directory) {
  auto found = by_directory.find(directory);
  if (found == by_directory.end())
    found = by_directory.try_emplace(std::string{directory}).first;
  found->second.apply(found->first.c_str());
}

} // namespace

void apply_directory_ini(const http_request& http) {
  const std::string_view script = http.script_filename;
  const auto own = script.rfind('/');
  if (php_ini_has_per_dir_config()) {
    auto* path = estrndup(script.data(), own + 1);
    php_ini_activate_per_dir_config(path, own + 1);
    efree(path);
  }
  if (!PG(user_ini_filename) || !*PG(user_ini_filename))
    return;

  const auto& root = http.document_root;
  const bool is_inside = script.starts_with(root) && script.substr(root.size()).starts_with('/');
  for (auto end = is_inside ? root.size() : own; end <= own; end = script.find('/', end + 1))
    apply_file_in(script.substr(0, end));
}

} // namespace troupe::php
