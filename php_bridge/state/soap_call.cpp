#include "php_bridge/state/soap_call.hpp"

#include <stdexcept>

namespace troupe::php {
namespace {

/// Null unless the extension is loaded.
const zend_module_entry* soap = nullptr;

} // namespace

struct soap_call::globals {
  std::array<HashTable, 3> default_encodings;
  faults own_faults;
  bool handles_errors;
  std::array<void*, 4> cache_settings;
  encoding own_encoding;
  HashTable cache;
  references own_references;
};

soap_call::soap_call() noexcept {
  faults_.version = 1;
  ZVAL_OBJ(&faults_.error_object, nullptr);
}

void soap_call::install() {
  soap = find_in<const zend_module_entry>(&module_registry, "soap");
  if (soap && soap->globals_size != sizeof(globals))
    throw std::runtime_error{"this is not the SOAP extension that Troupe knows"};
}

void soap_call::trade() noexcept {
  if (!soap)
    return;
  auto& live = *TSRMG_BULK_STATIC(*soap->globals_id_ptr, globals*);
  std::swap(faults_, live.own_faults);
  std::swap(handles_errors_, live.handles_errors);
  std::swap(encoding_, live.own_encoding);
  std::swap(references_, live.own_references);
}

} // namespace troupe::php
