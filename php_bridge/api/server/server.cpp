#include "php_bridge/api/server/server.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/request/request.hpp"

#include <server_arginfo.h>
#include <unistd.h>

extern "C" {
#include <spl/spl_exceptions.h>
}

#include <fstream>
#include <map>

using namespace troupe;
using namespace troupe::php;

namespace {

request_loop serve_requests = nullptr;
zend_class_entry* worker_class = nullptr;
zend_class_entry* invalid_serve_context = nullptr;

bool in_worker_mode() {
  return context::current() && this_worker().kind() == role::request &&
         this_worker().common().config.php.worker_mode;
}

/// False if it has thrown.
bool require_worker() {
  native([] { std::ignore = this_worker(); });
  return !EG(exception);
}

void sleep_for(std::chrono::duration<double> span) {
  if (!(span > 0s))
    return;
  this_coroutine().wait_on_budget([] { return false; },
                                  deadline_after(std::max<decltype(span)>(span, 1ms)));
  check_interruption();
}

void serve(const zval& handler, zend_long most_at_once = ZEND_LONG_MAX) {
  if (!this_worker().is_booting())
    raise(invalid_serve_context, "The request loop cannot be nested, or entered twice");
  serve_requests(this_worker(), handler, most_at_once);
}

constexpr auto not_a_worker = "Only a worker script can call this; set php.worker_mode";

double as_seconds(std::chrono::system_clock::time_point when) {
  return std::chrono::duration<double>{when.time_since_epoch()}.count();
}

const char* exit_reason() {
  const auto reason = this_worker().retired_for();
  if (!reason || reason == retirement::shutdown)
    return nullptr;
  return name_of(*reason);
}

/// `accept-language` becomes `Accept-Language`.
std::string capitalised(std::string name) {
  for (char previous = '-'; char& each : name)
    previous = each = previous == '-' ? zend_toupper_ascii(each) : zend_tolower_ascii(each);
  return name;
}

} // namespace

ZEND_FUNCTION(oxphp_worker) {
  zend_fcall_info call;
  zend_fcall_info_cache handler;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_FUNC(call, handler)
  ZEND_PARSE_PARAMETERS_END();

  if (!in_worker_mode()) {
    php_error_docref(nullptr, E_WARNING, "%s", not_a_worker);
    RETURN_FALSE;
  }
  native([&] { serve(call.function_name); });
  RETURN_TRUE;
}

ZEND_FUNCTION(oxphp_is_worker) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(in_worker_mode());
}

ZEND_FUNCTION(oxphp_worker_id) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { RETVAL_LONG(this_worker().index()); });
}

ZEND_FUNCTION(oxphp_request_id) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_STR(new_string(context::current() ? context::current()->request_id() : ""));
}

ZEND_FUNCTION(oxphp_sleep) {
  double seconds = 0;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_DOUBLE(seconds)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { sleep_for(std::chrono::duration<double>{seconds}); });
}

ZEND_FUNCTION(oxphp_usleep) {
  zend_long microseconds = 0;
  ZEND_PARSE_PARAMETERS_START(1, 1)
    Z_PARAM_LONG(microseconds)
  ZEND_PARSE_PARAMETERS_END();
  native([&] { sleep_for(std::chrono::microseconds{microseconds}); });
}

ZEND_FUNCTION(oxphp_superglobals_enabled) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_TRUE;
}

ZEND_FUNCTION(oxphp_server_info) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (!require_worker())
    RETURN_THROWS();
  array_init(return_value);
  add_assoc_string(return_value, "version", TROUPE_VERSION);
  add_assoc_long(return_value, "worker_id", static_cast<zend_long>(this_worker().index()));
  add_assoc_double(return_value, "request_time",
                   context::current()->http() ? sapi_get_request_time() : 0.0);
  add_assoc_bool(return_value, "worker_mode", in_worker_mode());
  zval hooks;
  array_init(&hooks);
  for (const auto& name : this_worker().common().config.php.hooks)
    add_next_index_string(&hooks, name.c_str());
  add_assoc_zval(return_value, "runtime_hooks", &hooks);
}

ZEND_FUNCTION(getallheaders) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] {
    std::map<std::string, std::string> joined;
    std::vector<decltype(joined)::iterator> in_order;
    const auto* http = current_request();
    if (http)
      for (const auto& [name, text] : http->input().headers) {
        // As in `$_SERVER`: code that respells names would take `X_A` for a proxy's `X-A`.
        if (name.find_first_of("_.") != std::string::npos)
          continue;
        const auto [place, is_new] = joined.try_emplace(capitalised(name), text);
        if (is_new)
          in_order.push_back(place);
        else
          place->second.append(place->first == "Cookie" ? "; " : ", ").append(text);
      }
    auto headers = owned::array();
    for (const auto& each : in_order)
      headers.set(each->first, owned{each->second});
    // A body that came in chunks has a length by now.
    if (http && http->input().body.size() > 0 && !joined.contains("Content-Length"))
      headers.set("Content-Length", owned{std::to_string(http->input().body.size())});
    headers.move_to(return_value);
  });
}

ZEND_METHOD(OxPHP_Server_Worker, __construct) {
  ZEND_PARSE_PARAMETERS_NONE();
}

ZEND_METHOD(OxPHP_Server_Worker, __clone) {
  ZEND_PARSE_PARAMETERS_NONE();
  zend_throw_error(nullptr, "Cloning OxPHP\\Server\\Worker is not allowed");
}

ZEND_METHOD(OxPHP_Server_Worker, current) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (!require_worker())
    RETURN_THROWS();
  auto* only = zend_read_static_property(worker_class, ZEND_STRL("current"), false);
  if (Z_TYPE_P(only) == IS_NULL)
    object_init_ex(only, worker_class);
  RETURN_COPY_DEREF(only);
}

ZEND_METHOD(OxPHP_Server_Worker, startTime) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_DOUBLE(as_seconds(this_worker().started_at()));
}

ZEND_METHOD(OxPHP_Server_Worker, requestCount) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(this_worker().kind() == role::request ? this_worker().jobs_begun() : 0);
}

ZEND_METHOD(OxPHP_Server_Worker, memoryUsage) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(zend_memory_usage(false));
}

ZEND_METHOD(OxPHP_Server_Worker, rss) {
  ZEND_PARSE_PARAMETERS_NONE();
  zend_long pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  RETURN_LONG(pages * getpagesize());
}

ZEND_METHOD(OxPHP_Server_Worker, maxMemoryBytes) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_LONG(this_worker().common().config.php.max_memory_bytes());
}

ZEND_METHOD(OxPHP_Server_Worker, scheduleExit) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (in_worker_mode())
    native([] { this_worker().retire(retirement::scheduled); });
}

ZEND_METHOD(OxPHP_Server_Worker, isExitScheduled) {
  ZEND_PARSE_PARAMETERS_NONE();
  RETURN_BOOL(exit_reason());
}

ZEND_METHOD(OxPHP_Server_Worker, exitReason) {
  ZEND_PARSE_PARAMETERS_NONE();
  if (const auto* reason = exit_reason())
    RETURN_STRING(reason);
}

ZEND_METHOD(OxPHP_Server_Worker, serve) {
  zend_fcall_info call;
  zend_fcall_info_cache handler;
  zend_long most_at_once = 0;
  bool is_unlimited = true;
  ZEND_PARSE_PARAMETERS_START(1, 2)
    Z_PARAM_FUNC(call, handler)
    Z_PARAM_OPTIONAL
    Z_PARAM_LONG_OR_NULL(most_at_once, is_unlimited)
  ZEND_PARSE_PARAMETERS_END();
  if (!is_unlimited && most_at_once < 1)
    return zend_argument_value_error(2, "must be at least 1");
  native([&] {
    if (!in_worker_mode())
      raise(invalid_serve_context, not_a_worker);
    serve(call.function_name, is_unlimited ? ZEND_LONG_MAX : most_at_once);
  });
}

void troupe::php::register_server_api(request_loop serve) {
  serve_requests = serve;
  register_functions(server_functions);
  worker_class = register_class_OxPHP_Server_Worker();
  invalid_serve_context =
      register_class_OxPHP_Server_Exception_InvalidServeContextException(spl_ce_RuntimeException);
}
