#include "php_bridge/state/soap_call.hpp"

#include <stdexcept>

namespace troupe::php {
namespace {

/// Null unless the extension is loaded.
const ts_rsrc_id* globals_id = nullptr;

} // namespace

struct soap_call::globals {
  std::array<HashTable, 3> default_encodings;
  faults own_faults;
  bool handles_errors;
  std::array<void*, 2> cache_settings;
  zend_long cache_limit;
  HashTable* memory_cache;
  encoding own_encoding;
  HashTable cache;
  references own_references;
};

soap_call::soap_call() noexcept {
  faults_.version = 1;
  ZVAL_OBJ(&faults_.error_object, nullptr);
}

void soap_call::install() {
  // Only its directives say where its globals are.
  const auto* limit = find_in<const zend_ini_entry>(EG(ini_directives), "soap.wsdl_cache_limit");
  if (!limit)
    return;
  if (reinterpret_cast<std::uintptr_t>(limit->mh_arg1) != offsetof(globals, cache_limit))
    throw std::runtime_error{"this is not the SOAP extension that Troupe knows"};
  globals_id = static_cast<const ts_rsrc_id*>(limit->mh_arg2);
}

void soap_call::swap() noexcept {
  if (!globals_id)
    return;
  auto& live = *TSRMG_BULK_STATIC(*globals_id, globals*);
  std::swap(faults_, live.own_faults);
  std::swap(handles_errors_, live.handles_errors);
  std::swap(encoding_, live.own_encoding);
  std::swap(references_, live.own_references);
}

} // namespace troupe::php
