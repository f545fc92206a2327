// For `make fuzz`: the decoder, on any bytes that a store might hold, in a bare embedded PHP.
#include "php_bridge/transfer/handles.hpp"
#include "php_bridge/transfer/values.hpp"

#include <sapi/embed/php_embed.h>
#include <tests/fuzz/fuzzing.hpp>

#include <cassert>
#include <cstdlib>

ZEND_TSRMLS_CACHE_DEFINE()

namespace troupe::php {
namespace {

bool start_php() {
  php_embed_init(0, nullptr);
  std::ignore = std::atexit(php_embed_shutdown);
  ZEND_TSRMLS_CACHE_UPDATE();
  decoding_exception = zend_ce_exception;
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
