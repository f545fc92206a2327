#include "php_bridge/engine/opcache.hpp"

#include "actors/workers/code_cache.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/state/extensions.hpp"

#include <algorithm>
#include <ctime>

namespace troupe::php {
namespace {

/// PHP does not install the header that declares OPcache's globals. `counted` is their first field,
/// and `request_time` is found by its value, within this many bytes.
constexpr std::size_t searched_bytes = 640;

decltype(zend_compile_file) next_compile = nullptr;
thread_local std::time_t* opcache_clock = nullptr;

zend_op_array* compile_at_present_time(zend_file_handle* file, int type) {
  if (opcache_clock)
    *opcache_clock = std::time(nullptr);
  return next_compile(file, type);
}

void on_restart_scheduled(int /*reason*/) noexcept {
  // `troupe run` has no way to replace its script.
  if (context::current() && this_worker().script().arguments.empty())
    this_worker().common().code.reset_requested();
}

} // namespace

void install_opcache_hooks() {
  next_compile = std::exchange(zend_compile_file, compile_at_present_time);
  zend_accel_schedule_restart_hook = on_restart_scheduled;
}

bool reads_opcache() noexcept {
  const auto* counted = static_cast<const bool*>(opcache_state());
  return counted && *counted;
}

void keep_opcache_clock_running() noexcept {
  if (!reads_opcache())
    return;
  auto* first = static_cast<std::time_t*>(opcache_state());
  auto* last = first + searched_bytes / sizeof(std::time_t);
  auto* found = std::find(first, last, static_cast<std::time_t>(sapi_get_request_time()));
  opcache_clock = found == last ? nullptr : found;
}

void tell_opcache_of_directory() {
  auto* chdir =
      static_cast<zend_function*>(zend_hash_str_find_ptr(CG(function_table), ZEND_STRL("chdir")));
  if (!chdir || !reads_opcache())
    return;
  const auto reporting = std::exchange(EG(error_reporting), 0);
  const auto levels = std::exchange(EG(user_error_handler_error_reporting), 0);
  std::ignore = survives([&] {
    zval here;
    ZVAL_CHAR(&here, '.');
    zend_call_known_function(chdir, nullptr, nullptr, nullptr, 1, &here, nullptr);
  });
  EG(user_error_handler_error_reporting) = levels;
  EG(error_reporting) = reporting;
}

} // namespace troupe::php
