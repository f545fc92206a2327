#include "php_bridge/state/compression.hpp"

#include "php_bridge/engine/zend.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace troupe::php {
namespace {

const zend_module_entry* zlib = nullptr;

std::byte* live() noexcept {
  return TSRMG_BULK_STATIC(*zlib->globals_id_ptr, std::byte*);
}

} // namespace

void compression::install() {
  zlib = find_in<const zend_module_entry>(&module_registry, "zlib");
  if (!zlib || zlib->globals_size > capacity)
    throw std::runtime_error{"this PHP was built without the zlib extension that Troupe knows"};
}

void compression::swap() noexcept {
  const auto incoming = held_;
  std::memcpy(held_.data(), live(), zlib->globals_size);
  std::memcpy(live(), incoming.data(), zlib->globals_size);
}

void compression::inherit() const noexcept {
  std::copy_n(held_.begin(), zlib->globals_size, live());
}

void compression::start() {
  zlib->request_startup_func(zlib->type, zlib->module_number);
}

void compression::release() {
  zlib->request_shutdown_func(zlib->type, zlib->module_number);
}

} // namespace troupe::php
