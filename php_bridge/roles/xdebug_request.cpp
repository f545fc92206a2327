#include "php_bridge/roles/xdebug_request.hpp"

#include "php_bridge/engine/boundary.hpp"

#include <malloc.h>
#include <zend_fibers.h>
#include <zend_observer.h>

#include <memory>
#include <stdexcept>
#include <unordered_map>
#include <vector>

namespace troupe::php::xdebug_request {
namespace {

const zend_module_entry* module = nullptr;
ts_rsrc_id globals_id = 0;

/// Xdebug looks here whenever it uses its globals.
void*& live_globals() noexcept {
  return (*static_cast<void***>(TSRMLS_CACHE))[TSRM_UNSHUFFLE_RSRC_ID(globals_id)];
}

thread_local void* thread_globals = nullptr;
/// What those were before the engine request began.
thread_local std::vector<std::byte> unused_globals;

struct own_globals {
  own_globals() = default;
  own_globals(const own_globals&) = delete;
  own_globals& operator=(const own_globals&) = delete;

  ~own_globals() {
    if (!has_started)
      return;
    // A Fiber may have been the last to run, and the profiler cannot end on a Fiber's stack.
    stack_in_use() = first_stack;
    auto* const outer = std::exchange(live_globals(), bytes.data());
    std::ignore = survives([] {
      module->request_shutdown_func(module->type, module->module_number);
      module->post_deactivate_func();
    });
    live_globals() = outer;
  }

  /// It is their first member.
  void*& stack_in_use() noexcept { return *reinterpret_cast<void**>(bytes.data()); }

  std::vector<std::byte> bytes = unused_globals;
  void* first_stack = nullptr;
  bool has_started = false;
};

/// A fiber that is not here has the thread's.
thread_local std::unordered_map<const zend_fiber_context*, std::shared_ptr<own_globals>> by_fiber;

std::shared_ptr<own_globals> globals_of(const zend_fiber_context* fiber) {
  const auto found = by_fiber.find(fiber);
  return found == by_fiber.end() ? nullptr : found->second;
}

thread_local zend_fiber_status status_of_leaver;
thread_local zend_string* filename_override = nullptr;

/// Xdebug keeps a stack for each fiber, and changes to it between this and `after_switch`.
void before_switch(zend_fiber_context* from, zend_fiber_context* to) noexcept {
  // `opcache.preload` runs before `install`.
  if (!module)
    return;
  filename_override = EG(filename_override);
  if (to->status == ZEND_FIBER_STATUS_INIT) {
    by_fiber.erase(to);
    if (auto inherited = globals_of(from); inherited && to->kind == zend_ce_fiber)
      by_fiber[to] = std::move(inherited);
    // It notes the file that starts a fiber, and a thread for tasks is in none.
    if (!zend_get_executed_filename_ex())
      EG(filename_override) = ZSTR_EMPTY_ALLOC();
  }
  const auto next = globals_of(to);
  live_globals() = next ? next->bytes.data() : thread_globals;
  // It would look for the stack of a fiber that has ended, in globals that never had it.
  status_of_leaver = from->status;
  if (from->status == ZEND_FIBER_STATUS_DEAD && globals_of(from) != next)
    from->status = ZEND_FIBER_STATUS_SUSPENDED;
}

void after_switch(zend_fiber_context* from, zend_fiber_context* /*to*/) noexcept {
  EG(filename_override) = filename_override;
  from->status = status_of_leaver;
  if (from->status == ZEND_FIBER_STATUS_DEAD)
    std::ignore = by_fiber.extract(from);
}

} // namespace

void prepare() {
  zend_observer_fiber_switch_register(before_switch);
}

void install() {
  // Only its directives say where its globals are.
  const auto* port = find_in<const zend_ini_entry>(EG(ini_directives), "xdebug.client_port");
  if (!port || !port->mh_arg2)
    throw std::runtime_error{"this is not an Xdebug that Troupe knows"};
  globals_id = *static_cast<const ts_rsrc_id*>(port->mh_arg2);
  module = find_in<zend_module_entry>(&module_registry, "xdebug");
  zend_observer_fiber_switch_register(after_switch);
}

void prepare_thread() {
  if (!module)
    return;
  thread_globals = live_globals();
  // The engine does not tell their size.
  const auto* first = static_cast<const std::byte*>(thread_globals);
  unused_globals.assign(first, first + malloc_usable_size(thread_globals));
}

void end_all() {
  if (!module)
    return;
  live_globals() = thread_globals;
  by_fiber.clear();
}

void begin() {
  if (!module)
    return;
  auto& own = *(by_fiber[EG(current_fiber_context)] = std::make_shared<own_globals>());
  live_globals() = own.bytes.data();
  // So that the first function to run on this fiber is, to Xdebug, the script.
  auto* const main = std::exchange(EG(main_fiber_context), EG(current_fiber_context));
  own.has_started =
      survives([] { module->request_startup_func(module->type, module->module_number); });
  EG(main_fiber_context) = main;
  own.first_stack = own.stack_in_use();
  if (own.has_started)
    return;
  end();
  zend_bailout();
}

void end() {
  if (!module)
    return;
  live_globals() = thread_globals;
  std::ignore = by_fiber.extract(EG(current_fiber_context));
}

} // namespace troupe::php::xdebug_request
