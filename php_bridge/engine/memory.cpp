#include "php_bridge/engine/memory.hpp"

#include "actors/process/libc.hpp"
#include "actors/workers/worker.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/zend.hpp"

#include <algorithm>
#include <limits>

#define OVERRUN_START "Allowed memory size of "
#define OVERRUN OVERRUN_START "%zu bytes exhausted"

namespace troupe::php {
namespace {

struct thread_heap {
  /// Whether a `metered_run` is under way.
  bool is_metered = false;
  zend_long thread_limit = 0;
  /// Its size when the running account was last brought up to date.
  std::size_t settled_size = 0;
  /// By all accounts together.
  std::size_t held = 0;
  /// The least that it has had outside any account, which is about what its boot took.
  std::size_t least_unheld = std::numeric_limits<std::size_t>::max();
  /// The free space that the last compaction could not give back.
  std::size_t pinned_slack = 0;
};

thread_local thread_heap heap;

decltype(zend_ini_entry::on_modify) engine_on_memory_limit = nullptr;
decltype(zend_on_hard_exit) engine_on_hard_exit = nullptr;
zif_handler engine_get_usage, engine_get_peak_usage, engine_reset_peak_usage;

/// -1, which is no limit, becomes one that nothing reaches, and that can still be added to.
std::size_t as_bytes(zend_long limit) noexcept {
  return std::min(static_cast<std::size_t>(limit), std::numeric_limits<std::size_t>::max() / 8);
}

/// The heap grows by whole chunks, whoever has filled the last one.
void allow_growth(std::size_t bytes) noexcept {
  zend_set_memory_limit(zend_memory_usage(true) + bytes + ZEND_MM_CHUNK_SIZE);
}

/// The running account, brought up to date.
memory_account& settle() noexcept {
  auto& account = context::current()->share().memory;
  const auto size = zend_memory_usage(false);
  const auto others = heap.held - account.held();
  const auto peak = zend_memory_peak_usage(false);
  account.peak = std::max(account.peak, peak - std::min(peak, others));
  // One request can free what another made, so neither figure may pass what is possible.
  const auto before = std::exchange(heap.settled_size, size);
  account.set_held(std::min(std::max(account.held() + size, before) - before, size));
  return account;
}

/// The engine looks at its limit only when the heap grows. So free space inside the heap is more
/// than a request's due, and there must not be much of it.
void compact_if_slack(std::size_t limit) noexcept {
  const auto slack = [] { return zend_memory_usage(true) - zend_memory_usage(false); };
  const auto found = slack();
  heap.pinned_slack = std::min(heap.pinned_slack, found);
  if (found - heap.pinned_slack > std::max(limit / 8, 2 * ZEND_MM_CHUNK_SIZE)) {
    zend_mm_gc(zend_mm_get_heap());
    heap.pinned_slack = slack();
  }
}

zend_long limit_in_force() noexcept {
  const auto own = heap.is_metered ? context::current()->share().memory.limit : std::nullopt;
  return own.value_or(PG(memory_limit));
}

/// What the accounts say that they hold, and the heap no longer has: one request has freed what
/// another made. Whose it was is not known, so each gets the benefit of the doubt.
std::size_t freed_by_others() noexcept {
  const auto size = zend_memory_usage(false);
  if (heap.held == 0)
    heap.least_unheld = std::min(heap.least_unheld, size);
  return std::max(heap.held + std::min(heap.least_unheld, size), size) - size;
}

void apply_limit(memory_account& account) noexcept {
  const auto limit = as_bytes(limit_in_force());
  if (account.held() > limit)
    account.set_held(account.held() - std::min(account.held(), freed_by_others()));
  compact_if_slack(limit);
  allow_growth(limit - std::min(limit, account.held()) +
               std::min(account.held(), freed_by_others()));
  if (account.held() > limit + ZEND_MM_CHUNK_SIZE)
    zend_mm_delayed_error_or_panic(true, OVERRUN " (it holds %zu bytes)", limit, account.held());
}

ZEND_INI_MH(on_memory_limit) {
  // A new thread may come here before any other code of ours.
  ZEND_TSRMLS_CACHE_UPDATE();
  auto* running = context::current();
  const bool is_by_script = stage == ZEND_INI_STAGE_RUNTIME;
  if (!running || !running->home().is_shared_by_requests() || (is_by_script && !heap.is_metered))
    return engine_on_memory_limit(entry, new_value, mh_arg1, mh_arg2, mh_arg3, stage);

  const auto limit = static_cast<zend_long>(zend_ini_parse_uquantity_warn(new_value, entry->name));
  if (is_by_script && as_bytes(limit) < settle().held()) {
    zend_error(E_WARNING,
               "Failed to set memory limit to %zd bytes (Current memory usage is %zd bytes)", limit,
               settle().held());
    return FAILURE;
  }
  PG(memory_limit) = limit;
  if (is_by_script) {
    settle().limit = limit;
    apply_limit(settle());
  }
  return SUCCESS;
}

/// The engine would end the process when one allocation is far past the limit. It has not begun
/// that allocation, so a fatal error can take its place.
void on_hard_exit() {
  if (!context::current())
    return engine_on_hard_exit();
  write_off_abandoned_memory();
  zend_error_noreturn(E_ERROR, OVERRUN, as_bytes(limit_in_force()));
}

/// Leaves out what the thread's other requests and tasks hold.
ZEND_NAMED_FUNCTION(get_own_usage) {
  engine_get_usage(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  if (!heap.is_metered || EG(exception))
    return;
  const auto own = settle().held();
  const auto others = static_cast<zend_long>(heap.held - own);
  RETURN_LONG(std::max(Z_LVAL_P(return_value) - others, static_cast<zend_long>(own)));
}

ZEND_NAMED_FUNCTION(get_own_peak_usage) {
  if (!heap.is_metered)
    return engine_get_peak_usage(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  get_own_usage(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  if (!EG(exception))
    RETURN_LONG(std::max(Z_LVAL_P(return_value), static_cast<zend_long>(settle().peak)));
}

ZEND_NAMED_FUNCTION(reset_own_peak_usage) {
  engine_reset_peak_usage(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  if (heap.is_metered)
    settle().peak = 0;
}

} // namespace

memory_account& memory_account::operator=(memory_account&& other) noexcept {
  std::swap(held_, other.held_);
  peak = other.peak;
  limit = other.limit;
  return *this;
}

void memory_account::set_held(std::size_t bytes) noexcept {
  heap.held += bytes - std::exchange(held_, bytes);
}

metered_run::metered_run(std::int64_t thread_limit) noexcept {
  heap.thread_limit = thread_limit;
  auto& running = *context::current();
  heap.is_metered = running.home().is_shared_by_requests();
  if (!heap.is_metered)
    return;
  heap.settled_size = zend_memory_usage(false);
  zend_memory_reset_peak_usage();
  auto& account = running.share().memory;
  account.set_held(std::min(account.held(), heap.settled_size));
  apply_limit(account);
}

metered_run::~metered_run() {
  if (!std::exchange(heap.is_metered, false))
    return;
  settle();
  allow_growth(as_bytes(heap.thread_limit));
}

void install_memory_limit() {
  auto* directive = find_in<zend_ini_entry>(EG(ini_directives), "memory_limit");
  engine_on_memory_limit = std::exchange(directive->on_modify, on_memory_limit);
  engine_on_hard_exit = std::exchange(zend_on_hard_exit, on_hard_exit);
  engine_get_usage = replace_function("memory_get_usage", get_own_usage);
  engine_get_peak_usage = replace_function("memory_get_peak_usage", get_own_peak_usage);
  engine_reset_peak_usage = replace_function("memory_reset_peak_usage", reset_own_peak_usage);
}

bool would_leak() noexcept {
  if (!heap.is_metered)
    return false;
  const auto others = heap.held - context::current()->share().memory.held();
  return zend_memory_usage(false) > others + as_bytes(heap.thread_limit);
}

void retire_if_leaking(worker& home) {
  if (home.is_shared_by_requests() &&
      zend_memory_usage(false) > heap.held + as_bytes(PG(memory_limit)))
    home.retire(retirement::max_memory);
}

void write_off_abandoned_memory() noexcept {
  if (heap.is_metered)
    settle().set_held(0);
  allow_growth(as_bytes(limit_in_force()));
}

zend_string* with_own_memory_limit(zend_string* message) {
  const auto rest = view(message).find(" bytes exhausted");
  if (!view(message).starts_with(OVERRUN_START) || rest == std::string_view::npos)
    return message;
  return zend_strpprintf(0, OVERRUN_START ZEND_LONG_FMT "%s", limit_in_force(),
                         ZSTR_VAL(message) + rest);
}

} // namespace troupe::php

/// The engine calls this when the system refuses it memory, as it may with no `memory_limit`, and
/// so do some libraries that give up. Under FPM that costs one request.
extern "C" void exit(int status) noexcept {
  if (troupe::php::context::current())
    zend_error_noreturn(E_ERROR, "Out of memory, or a library gave up, with exit status %d",
                        status);
  troupe::from_libc<void(int)>("exit")(status);
  __builtin_unreachable();
}
