#include "php_bridge/roles/xdebug.hpp"

#include "actors/workers/worker.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/roles/xdebug_request.hpp"

#include <zend_extensions.h>

#include <atomic>

namespace troupe::php::xdebug {
namespace {

using error_hook = decltype(zend_error_cb);
using exception_hook = decltype(zend_throw_exception_hook);

zend_extension* extension = nullptr;

error_hook engine_error_hook = nullptr;
error_hook first_error_hook = nullptr;

// Xdebug's own.
std::atomic<error_hook> its_error_hook = nullptr;
std::atomic<exception_hook> its_exception_hook = nullptr;
statement_handler_func_t its_statement_hook = nullptr;
startup_func_t its_startup = nullptr;
decltype(zend_module_entry::request_startup_func) its_start = nullptr;
zif_handler is_debugger_active = nullptr;

bool has_session() {
  zval is_active{};
  // `disable_functions` may have removed it.
  if (is_debugger_active)
    is_debugger_active(EG(current_execute_data), &is_active);
  return Z_TYPE(is_active) == IS_TRUE;
}

/// Calls a hook in which Xdebug may stop, for as long as its user likes.
void without_time_limits(auto hook) {
  auto* const running = context::current();
  if (!running || !has_session())
    return hook();

  running->set_deadline(never);
  running->limit_time(0s);
  // While a probe seems to be from the future, the thread is not taken for stuck.
  auto& probe = running->home().metrics().unread_probe;
  const auto sent = probe.exchange(never - 1s);
  const bool returned = survives(hook);
  probe = sent == never ? never : deadline_clock::now();
  if (!returned)
    zend_bailout();
}

void on_statement(zend_execute_data* frame) {
  without_time_limits([frame] { its_statement_hook(frame); });
}

void on_exception(zend_object* thrown) {
  without_time_limits([thrown] { its_exception_hook.load()(thrown); });
}

/// The last hook before the engine's. Unless in `develop` mode, Xdebug's leads back here.
void on_error(int type, zend_string* file, const uint32_t line, zend_string* message) {
  thread_local bool is_inside = false;
  const auto hook = its_error_hook.load();
  if (!hook || is_inside)
    return engine_error_hook(type, file, line, message);
  is_inside = true;
  const bool returned =
      survives([&] { without_time_limits([&] { hook(type, file, line, message); }); });
  is_inside = false;
  if (!returned)
    zend_bailout();
}

/// Puts `ours` back in the engine's `place`, and keeps what Xdebug had put there.
template <class Hook>
void take_back(Hook& place, Hook ours, std::atomic<Hook>& kept) {
  if (const auto found = place; found && found != ours) {
    kept = found;
    place = ours;
  }
}

/// For each request, Xdebug puts its hooks first. There a fatal error would reach the neighbours.
zend_result start_request(int type, int number) {
  const auto result = its_start(type, number);
  take_back(zend_error_cb, first_error_hook, its_error_hook);
  take_back(zend_throw_exception_hook, &on_exception, its_exception_hook);
  return result;
}

/// Xdebug closes a compressed file's descriptor twice. By the second time, it may be another
/// thread's socket.
ZEND_INI_MH(refuse_compression) {
  if (zend_ini_parse_bool(new_value))
    return FAILURE;
  return OnUpdateBool(entry, new_value, mh_arg1, mh_arg2, mh_arg3, stage);
}

int start_up(zend_extension* self) {
  const int result = its_startup(self);
  if (auto* entry = find_in<zend_ini_entry>(EG(ini_directives), "xdebug.use_compression"))
    entry->on_modify = refuse_compression;
  return result;
}

} // namespace

void prepare() {
  extension = zend_get_extension("Xdebug");
  if (!extension)
    return;
  its_startup = std::exchange(extension->startup, start_up);
  engine_error_hook = std::exchange(zend_error_cb, on_error);
  xdebug_request::prepare();
}

void install() {
  if (!extension)
    return;
  xdebug_request::install();
  first_error_hook = zend_error_cb;
  auto* module = find_in<zend_module_entry>(&module_registry, "xdebug");
  its_start = std::exchange(module->request_startup_func, start_request);
  its_statement_hook = std::exchange(extension->statement_handler, on_statement);
  if (const auto* asks = find_in<zend_function>(CG(function_table), "xdebug_is_debugger_active"))
    is_debugger_active = asks->internal_function.handler;
}

} // namespace troupe::php::xdebug
