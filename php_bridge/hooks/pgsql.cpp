// The pgsql extension, as a client that one fiber uses at a time. PHP loads it so that it binds to
// libpq itself, past the program's versions of its functions. It also shares one link among all who
// connect with the same string, and has one default link; here each request or task has its own of
// both.

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/clients.hpp"
#include "php_bridge/hooks/connection_lock.hpp"
#include "php_bridge/hooks/library_call.hpp"
#include "php_bridge/hooks/postgres.hpp"

#include <array>
#include <string>
#include <unordered_map>

namespace troupe::php {
namespace {

// The extension installs no headers. These are the first members of its links and its globals.
struct link_start {
  PGconn* handle;
  zend_string* name;
  HashTable* notices;
  bool is_persistent;
};
struct globals_start {
  zend_long links, persistent_links, most_links, most_persistent_links;
  bool allows_persistent;
  int ignores_notices;
  zend_long resets_persistent;
  int logs_notices;
  zend_object* default_link;
};

constexpr zend_long force_new_flag = 2;
/// The flags are part of a link's name, and the extension ignores those from this bit up.
constexpr unsigned first_free_bit = 8;

struct own_links final : held_resource {
  void abandon(bool after_fatal_error) noexcept override;

  const context* user = nullptr;
  zend_long mark = 0;
  /// It holds a reference.
  zend_object* default_link = nullptr;
};

const zend_module_entry* extension = nullptr;
zend_class_entry* refusal = nullptr;
zif_handler php_connect, php_pconnect, php_close;

thread_local std::unordered_map<const context*, own_links> links_of;
thread_local zend_ulong last_mark = 0;

// A destructor may connect after `forget_default_link`. That link goes with the engine request.
void own_links::abandon(bool /*after_fatal_error*/) noexcept {
  links_of.erase(std::exchange(user, nullptr));
}

own_links& own_links_of(context& running) {
  auto& own = links_of[&running];
  if (!std::exchange(own.user, &running))
    running.hold(own);
  return own;
}

globals_start& globals() noexcept {
  return *static_cast<globals_start*>(ts_resource(*extension->globals_id_ptr));
}

void replace(zend_object*& place, zend_object* link) {
  if (link)
    GC_ADDREF(link);
  if (auto* old = std::exchange(place, link))
    OBJ_RELEASE(old);
}

constexpr driver pgsql_driver{
    .is_in_transaction =
        [](void* handle) {
          const auto status = PQtransactionStatus(static_cast<PGconn*>(handle));
          return status != PQTRANS_IDLE && status != PQTRANS_UNKNOWN;
        },
    .roll_back = [](void* handle) { PQclear(PQexec(static_cast<PGconn*>(handle), "ROLLBACK")); },
};

/// The handle's own address is the key of its single exchanges.
connection connection_on(PGconn* handle) noexcept {
  return {&pgsql_driver, handle, handle ? reinterpret_cast<char*>(handle) + 1 : nullptr};
}

connection connection_of(zend_object* link) {
  return connection_on(start_of<link_start>(link).handle);
}

/// A persistent connection, and its transaction, outlast their links.
void before_free(zend_object* link) {
  if (!start_of<link_start>(link).is_persistent)
    forget(connection_of(link));
}

void make_call(const connection& on, zif_handler handler, INTERNAL_FUNCTION_PARAMETERS) {
  // It frees the handle, which `close_link` sees to.
  if (view(execute_data->func->common.function_name) == "pg_close")
    return handler(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  native([&] {
    exchange_with(static_cast<PGconn*>(on.handle),
                  [&] { handler(INTERNAL_FUNCTION_PARAM_PASSTHRU); });
  });
}

/// Makes the running context's own default link the extension's, if it has one.
zend_object* restore_default_link() {
  if (const auto own = links_of.find(context::current());
      own != links_of.end() && own->second.default_link)
    replace(globals().default_link, own->second.default_link);
  return globals().default_link;
}

zend_object* default_link_of(zend_execute_data* call) {
  const auto& function = call->func->internal_function;
  const bool takes_link =
      function.num_args > 0 && std::string_view{function.arg_info[0].name} == "connection";
  return takes_link ? restore_default_link() : nullptr;
}

/// A classic request or a script has the extension to itself, apart from its executor tasks.
bool shares_thread(context& running) noexcept {
  return running.is_task() || (running.http() && !running.home().is_classic());
}

void call_connect(zif_handler handler, INTERNAL_FUNCTION_PARAMETERS) {
  const library_call inside{hook::streams};
  guarded([&] { handler(INTERNAL_FUNCTION_PARAM_PASSTHRU); });
  if (auto& running = *context::current();
      Z_TYPE_P(return_value) == IS_OBJECT && shares_thread(running))
    guarded([&] { replace(own_links_of(running).default_link, Z_OBJ_P(return_value)); });
}

ZEND_NAMED_FUNCTION(connect_link) {
  auto* running = context::current();
  if (!running)
    return php_connect(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  zend_string* target = nullptr;
  zend_long flags = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S|l", &target, &flags) != SUCCESS)
    return;
  if (!shares_thread(*running) || static_cast<zend_ulong>(flags) >> first_free_bit != 0)
    return native([&] { call_connect(php_connect, INTERNAL_FUNCTION_PARAM_PASSTHRU); });

  auto& mark = own_links_of(*running).mark;
  if (mark == 0)
    mark = static_cast<zend_long>(++last_mark << first_free_bit);
  std::array<zval, 2> arguments{};
  ZVAL_STR(arguments.data(), target);
  ZVAL_LONG(&arguments[1], flags + mark);
  zend_call_known_function(execute_data->func, nullptr, nullptr, return_value, arguments.size(),
                           arguments.data(), nullptr);
}

/// The connection that the extension has kept for these arguments, or null.
PGconn* kept_for(const zend_string* target, zend_long flags) {
  const auto name = "pgsql" + std::string{view(target)} + '_' +
                    std::to_string(static_cast<zend_ulong>(flags) & ~zend_ulong{force_new_flag});
  const auto* kept = find_in<zend_resource>(&EG(persistent_list), name);
  return kept ? static_cast<PGconn*>(kept->ptr) : nullptr;
}

// It sends `RESET ALL` on a connection that it has kept, and frees one that it cannot revive.
ZEND_NAMED_FUNCTION(connect_persistent_link) {
  if (!context::current())
    return php_pconnect(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  zend_string* target = nullptr;
  zend_long flags = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S|l", &target, &flags) != SUCCESS)
    return;
  native([&] {
    const auto kept = connection_on(kept_for(target, flags));
    if (!kept.handle) {
      // Two first connections would be filed under one name, and the second free the first.
      const thread_hold alone;
      return call_connect(php_pconnect, INTERNAL_FUNCTION_PARAM_PASSTHRU);
    }
    const connection_lock lock{kept.key, refusal};
    call_connect(php_pconnect, INTERNAL_FUNCTION_PARAM_PASSTHRU);
    if (Z_TYPE_P(return_value) != IS_OBJECT)
      forget(kept);
  });
}

ZEND_NAMED_FUNCTION(close_link) {
  if (!context::current())
    return php_close(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  const auto* given = ZEND_CALL_ARG(execute_data, 1);
  const bool is_given = ZEND_NUM_ARGS() > 0 && Z_TYPE_P(given) == IS_OBJECT;
  auto* link = is_given ? Z_OBJ_P(given) : globals().default_link;
  if (!link || view(link->ce->name) != "PgSql\\Connection")
    return php_close(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  // With no argument it only drops the default link, which then goes with its last reference.
  if (is_given)
    before_free(link);
  php_close(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  if (const auto own = links_of.find(context::current());
      own != links_of.end() && own->second.default_link == link)
    replace(own->second.default_link, nullptr);
}

} // namespace

void hook_pgsql() {
  extension = find_in<zend_module_entry>(&module_registry, "pgsql");
  if (!extension)
    return;
  constexpr std::string_view refusal_name = "oxphp\\async\\asyncexception";
  refusal = find_in<zend_class_entry>(CG(class_table), refusal_name);
  php_connect = replace_function("pg_connect", connect_link);
  php_pconnect = replace_function("pg_pconnect", connect_persistent_link);
  php_close = replace_function("pg_close", close_link);
  guard_methods({
      .class_name = "pgsql\\connection",
      .refusal = refusal_name,
      .connection_of = connection_of,
      .make_call = make_call,
      .before_free = before_free,
  });
  guard_functions("pgsql", default_link_of);
}

void forget_default_link() {
  if (const auto own = links_of.extract(context::current()))
    replace(own.mapped().default_link, nullptr);
}

} // namespace troupe::php
