// libcurl calls a transfer's progress and debug callbacks one last time as its handle is freed. By
// then the collector may have freed the closure, or the engine may have stopped, and PHP would
// crash.

#include "php_bridge/engine/collector.hpp"
#include "php_bridge/engine/curl_handle.hpp"
#include "php_bridge/hooks/categories.hpp"

#include <curl/php_curl.h>

#include <span>

namespace troupe::php {
namespace {

zend_object_free_obj_t next_free_easy = nullptr;
zend_object_free_obj_t next_free_multi = nullptr;

void silence(zend_object* handle) noexcept {
  if (auto* easy = easy_in(handle)) {
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 1L);
    curl_easy_setopt(easy, CURLOPT_VERBOSE, 0L);
  }
}

zend_object_free_obj_t& free_handler_of(const zend_class_entry* type) noexcept {
  return const_cast<zend_object_handlers*>(type->default_object_handlers)->free_obj;
}

/// Only the collector is told which handles those are, in a buffer that it then frees.
void silence_all_in(zend_object* multi) {
  zval* first = nullptr;
  int count = 0;
  multi->handlers->get_gc(multi, &first, &count);
  for (auto& each : std::span{first, static_cast<std::size_t>(count)})
    if (Z_TYPE(each) == IS_OBJECT && Z_OBJCE(each) == curl_ce &&
        !(OBJ_FLAGS(Z_OBJ(each)) & IS_OBJ_FREE_CALLED))
      silence(Z_OBJ(each));
  if (auto* buffer = std::exchange(EG(get_gc_buffer), {}).start)
    efree(buffer);
}

} // namespace

void hook_curl_cleanup() {
  next_free_easy = std::exchange(free_handler_of(curl_ce), [](zend_object* freed) {
    silence(freed);
    next_free_easy(freed);
  });
  next_free_multi = std::exchange(free_handler_of(curl_multi_ce), [](zend_object* freed) {
    // At any other time its handles are whole, and may be used again.
    if (!EG(active) || is_collecting())
      silence_all_in(freed);
    next_free_multi(freed);
  });
}

} // namespace troupe::php
