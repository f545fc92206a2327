#include "php_bridge/engine/extensions.hpp"

#include <stdexcept>
#include <string>

namespace troupe::php {
namespace {

struct extension {
  const zend_module_entry* module = nullptr;
  int globals_id = 0;

  void shut_down() const { module->request_shutdown_func(module->type, module->module_number); }
};

extension filter;
extension date;
extension session;
int libxml_globals_id = 0;
int opcache_globals_id = 0;
int mysqli_globals_id = 0;

/// A directive knows where its extension's globals are, in order to write to them.
extension find(const std::string& name, std::string_view directive) {
  const auto* module = zend_hash_str_find_ptr(&module_registry, name.data(), name.size());
  const auto* entry =
      zend_hash_str_find_ptr(EG(ini_directives), directive.data(), directive.size());
  if (!module || !entry)
    throw std::runtime_error{"this PHP was built without its " + name + " extension"};
  return {static_cast<const zend_module_entry*>(module),
          *static_cast<const int*>(static_cast<const zend_ini_entry*>(entry)->mh_arg2)};
}

} // namespace

void find_extensions() {
  filter = find("filter", "filter.default");
  date = find("date", "date.timezone");
  session = find("session", "session.save_path");
  if (zend_hash_str_exists(EG(ini_directives), ZEND_STRL("opcache.enable")))
    opcache_globals_id = find("zend opcache", "opcache.enable").globals_id;
  if (const auto* mysqli = find_in<zend_module_entry>(&module_registry, "mysqli"))
    mysqli_globals_id = *mysqli->globals_id_ptr;
  const auto* libxml = zend_hash_str_find_ptr(&module_registry, ZEND_STRL("libxml"));
  if (!libxml)
    throw std::runtime_error{"this PHP was built without its libxml extension"};
  libxml_globals_id = *static_cast<const zend_module_entry*>(libxml)->globals_id_ptr;
}

zend_filter_globals& filter_state() noexcept {
  return *TSRMG_BULK_STATIC(filter.globals_id, zend_filter_globals*);
}

zend_date_globals& date_state() noexcept {
  return *TSRMG_BULK_STATIC(date.globals_id, zend_date_globals*);
}

php_ps_globals& session_state() noexcept {
  return *TSRMG_BULK_STATIC(session.globals_id, php_ps_globals*);
}

void* libxml_state() noexcept {
  return TSRMG_BULK_STATIC(libxml_globals_id, void*);
}

void* mysqli_state() noexcept {
  return mysqli_globals_id ? TSRMG_BULK_STATIC(mysqli_globals_id, void*) : nullptr;
}

void* opcache_state() noexcept {
  return opcache_globals_id ? TSRMG_BULK_STATIC(opcache_globals_id, void*) : nullptr;
}

// The engine gives out only the address of a neighbouring field.
cwd_state& directory_state() noexcept {
  auto* cache = reinterpret_cast<std::byte*>(realpath_cache_get_buckets());
  return reinterpret_cast<virtual_cwd_globals*>(cache -
                                                offsetof(virtual_cwd_globals, realpath_cache))
      ->cwd;
}

void shut_down_filter() {
  filter.shut_down();
}

void shut_down_session() {
  session.shut_down();
}

} // namespace troupe::php
