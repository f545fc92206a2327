// For `make fuzz`: the decoder, on any bytes that a store might hold, in a bare embedded PHP.
#include "php_bridge/api/shared.hpp"
#include "php_bridge/api/shared_handle.hpp"
#include "php_bridge/transfer/values.hpp"
#include "tests/fuzz/fuzzing.hpp"

#include <sapi/embed/php_embed.h>

#include <cassert>
#include <cstdlib>

ZEND_TSRMLS_CACHE_DEFINE()

namespace troupe::php {

// A stored value has no handles, so the Shared classes are left out.
shared_exception_classes shared_exceptions;

const std::shared_ptr<shared::entry>* find_entry(zend_object* /*object*/) noexcept {
  return nullptr;
}

zend_object* new_handle(const std::shared_ptr<shared::entry>& /*target*/) {
  std::abort();
}

namespace {

bool start_php() {
  php_embed_init(0, nullptr);
  std::ignore = std::atexit(php_embed_shutdown);
  ZEND_TSRMLS_CACHE_UPDATE();
  shared_exceptions.base = zend_ce_exception;
  return zend_eval_string("enum E { case A; const B = 1; }", nullptr, "fuzzer") == SUCCESS;
}

/// What can be decoded can be encoded, and is then in its one form.
void round_trip(const value& given) {
  value first;
  value second;
  const bool refused = encode(*decode(given).get(), first) || encode(*decode(first).get(), second);
  assert(!refused && first.bytes == second.bytes);
}

} // namespace
} // namespace troupe::php

void try_input(std::string_view input) {
  using namespace troupe::php;
  static const bool started = start_php();
  // With no frame, an exception would be a fatal error.
  zend_execute_data frame{};
  EG(current_execute_data) = &frame;
  const bool returned = contained([&] { round_trip({std::string{input}, {}}); });
  assert(started && returned && (!EG(exception) || EG(exception)->ce == zend_ce_exception));
  zend_clear_exception();
  EG(current_execute_data) = nullptr;
}
