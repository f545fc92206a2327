#include "php_bridge/engine/opcache.hpp"

#include "actors/code/code_cache.hpp"
#include "actors/workers/worker_pool.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <ctime>

namespace troupe::php {
namespace {

/// PHP does not install the header that declares OPcache's globals. `counted` is their first field,
/// and `request_time` is found by its value, within this many bytes.
constexpr std::size_t searched_bytes = 640;

decltype(zend_compile_file) next_compile = nullptr;
thread_local std::time_t* opcache_clock = nullptr;

/// OPcache announces a restart just before it shuts new requests out. It has certainly done so once
/// the engine request that heard the announcement has ended, and then the restart is confirmed.
std::atomic<std::uint64_t> announced_restarts = 0;
std::atomic<std::uint64_t> confirmed_restarts = 0;
thread_local std::uint64_t restarts_to_confirm = 0;
thread_local std::uint64_t era = 0;

zend_op_array* compile_at_present_time(zend_file_handle* file, int type) {
  if (opcache_clock)
    *opcache_clock = std::time(nullptr);
  return next_compile(file, type);
}

/// Null if `disable_functions` has removed it.
zend_function* find_function(std::string_view name) {
  return find_in<zend_function>(CG(function_table), name);
}

/// Neither the application's error handler nor the log hears of what `call` raises.
void quietly(auto call) {
  const auto reporting = std::exchange(EG(error_reporting), 0);
  const auto levels = std::exchange(EG(user_error_handler_error_reporting), 0);
  std::ignore = survives(call);
  EG(user_error_handler_error_reporting) = levels;
  EG(error_reporting) = reporting;
}

/// Zero if it is missing.
double figure(zval* found, std::initializer_list<std::string_view> path) {
  for (const auto key : path)
    found = found && Z_TYPE_P(found) == IS_ARRAY
                ? zend_hash_str_find(Z_ARR_P(found), key.data(), key.size())
                : nullptr;
  return found ? zval_get_double(found) : 0;
}

void on_restart_scheduled(int /*reason*/) noexcept {
  ++announced_restarts;
  ++restarts_to_confirm;
  // `troupe run` has no way to replace its script.
  if (context::current() && this_worker().script().arguments.empty())
    this_worker().common().code.reset_requested([](instant when, std::function<void()> action) {
      this_worker().pool().at(when, std::move(action));
    });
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

std::optional<std::uint64_t> opcache_era() noexcept {
  return era == announced_restarts ? std::optional{era} : std::nullopt;
}

void update_opcache_era() noexcept {
  if (restarts_to_confirm > 0)
    confirmed_restarts += std::exchange(restarts_to_confirm, 0);
  era = confirmed_restarts;
}

void keep_opcache_clock_running() noexcept {
  if (!reads_opcache())
    return;
  auto* first = static_cast<std::time_t*>(opcache_state());
  constexpr auto searched_words = searched_bytes / sizeof(std::time_t);
  auto* last = first + searched_words;
  auto* found = std::find(first, last, static_cast<std::time_t>(sapi_get_request_time()));
  opcache_clock = found == last ? nullptr : found;
}

void report_on_opcache() {
  auto& cache = this_worker().common().code;
  if (!cache.take_order_for_report())
    return;
  zval status{};
  zval with_scripts;
  ZVAL_FALSE(&with_scripts);
  if (auto* function = find_function("opcache_get_status"))
    quietly([&] {
      zend_call_known_function(function, nullptr, nullptr, &status, 1, &with_scripts, nullptr);
    });
  const auto memory = [&](std::string_view name) {
    return figure(&status, {"memory_usage", name});
  };
  const auto count = [&](std::string_view name) {
    return figure(&status, {"opcache_statistics", name});
  };
  cache.report(
      {.enabled = figure(&status, {"opcache_enabled"}) > 0,
       .is_full = figure(&status, {"cache_full"}) > 0,
       .used_bytes = memory("used_memory"),
       .free_bytes = memory("free_memory"),
       .wasted_bytes = memory("wasted_memory"),
       .scripts = count("num_cached_scripts"),
       .hits = count("hits"),
       .misses = count("misses"),
       .restarts = count("oom_restarts") + count("hash_restarts") + count("manual_restarts")});
  zval_ptr_dtor(&status);
}

void tell_opcache_of_directory() {
  auto* chdir = find_function("chdir");
  if (!chdir || !reads_opcache())
    return;
  quietly([&] {
    zval here;
    ZVAL_CHAR(&here, '.');
    zend_call_known_function(chdir, nullptr, nullptr, nullptr, 1, &here, nullptr);
  });
}

} // namespace troupe::php
