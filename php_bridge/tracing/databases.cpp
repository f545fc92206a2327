// PDO, mysqli and phpredis. A span has a statement's shape or a command's name, and no values.

#include "actors/tracing/statement.hpp"
#include "config/text.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/tracing/client_calls.hpp"

#include <mysqli/php_mysqli_structs.h>

extern "C" {
#include <pdo/php_pdo_driver.h>
}

#include <array>
#include <charconv>
#include <unordered_map>

namespace troupe::php {
namespace {

using tracing::dialect;
using tracing::span;

struct database {
  std::string_view system = "other_sql";
  dialect speaks = dialect::other;
  std::string name{};
  std::string host{};
  std::int64_t port = 0;
  /// Of the last call, if it failed.
  std::string sqlstate{};
};

/// mysqli does not keep a statement's text. An entry is replaced when its handle is used again.
thread_local std::unordered_map<std::uint32_t, std::string> prepared;

/// Only the keys that are named here are read, so a password stays out.
void read_source(std::string_view source, database& into) {
  if (into.speaks == dialect::sqlite) {
    into.name = source.substr(0, source.find('?'));
    return;
  }
  while (!source.empty()) {
    auto value = source.substr(0, source.find_first_of("; "));
    source.remove_prefix(std::min(value.size() + 1, source.size()));
    const auto key = take_until(value, '=');
    if (key == "dbname")
      into.name = value;
    else if (key == "host" || key == "unix_socket")
      into.host = value;
    else if (key == "port")
      std::from_chars(value.begin(), value.end(), into.port);
  }
}

database of_pdo(const client_call& call) {
  auto* object = Z_TYPE_P(call.result) == IS_OBJECT && Z_TYPE(call.frame->This) != IS_OBJECT
                     ? Z_OBJ_P(call.result)
                     : call.object();
  if (!object)
    return {};
  const auto* statement = instanceof_function(object->ce, php_pdo_get_dbh_ce())
                              ? nullptr
                              : php_pdo_stmt_fetch_object(object);
  const auto* handle = statement ? statement->dbh : php_pdo_dbh_fetch_inner(object);
  if (!handle || !handle->driver)
    return {};
  database found{{handle->driver->driver_name, handle->driver->driver_name_len}};
  if (found.system == "pgsql")
    found = {"postgresql", dialect::postgresql};
  else if (found.system == "mysql" || found.system == "sqlite")
    found.speaks = found.system == "mysql" ? dialect::mysql : dialect::sqlite;
  if (handle->data_source)
    read_source({handle->data_source, handle->data_source_len}, found);
  // A `query()` that fails leaves its error in a statement that only PDO has.
  if (!statement)
    statement = handle->query_stmt;
  found.sqlstate = statement ? statement->error_code : handle->error_code;
  return found;
}

const MYSQLND_CONN_DATA* connection_in(zend_object* object) {
  const auto is_a = [object](std::string_view name) {
    return object &&
           instanceof_function(object->ce, find_in<zend_class_entry>(CG(class_table), name));
  };
  const bool is_link = is_a("mysqli");
  if (!is_link && !is_a("mysqli_stmt"))
    return nullptr;
  const auto* resource = static_cast<MYSQLI_RESOURCE*>(php_mysqli_fetch_object(object)->ptr);
  if (!resource || !resource->ptr)
    return nullptr;
  if (is_link) {
    const auto* link = static_cast<MY_MYSQL*>(resource->ptr)->mysql;
    return link ? link->data : nullptr;
  }
  const auto* statement = static_cast<MY_STMT*>(resource->ptr)->stmt;
  return statement && statement->data ? statement->data->conn : nullptr;
}

database of_mysqli(const client_call& call) {
  database found{"mysql", dialect::mysql};
  auto* object = call.object();
  if (!object && Z_TYPE_P(call.result) == IS_OBJECT)
    object = Z_OBJ_P(call.result);
  if (const auto* link = connection_in(object)) {
    found.name = link->connect_or_select_db.s ? link->connect_or_select_db.s : "";
    found.host = link->hostname.s ? link->hostname.s : "";
    found.port = link->port;
    found.sqlstate = link->error_info->sqlstate;
  }
  return found;
}

database of_redis(const client_call& /*call*/) {
  return {"redis"};
}

std::string values_in(const zval& given, const tracing::tracer& owner) {
  std::vector<std::string> all;
  zval* each = nullptr;
  ZEND_HASH_FOREACH_VAL(Z_ARR(given), each) {
    ZVAL_DEREF(each);
    owned text;
    // An object's own conversion would be PHP code.
    if (Z_TYPE_P(each) > IS_NULL && Z_TYPE_P(each) <= IS_STRING)
      guarded([&] { ZVAL_STR(text.get(), zval_get_string(each)); });
    all.push_back(Z_ISUNDEF_P(text.get()) ? zend_zval_type_name(each)
                                          : owner.bounded(text_in(text.get())));
  }
  ZEND_HASH_FOREACH_END();
  return owner.bounded('[' + joined(all, ", ") + ']');
}

struct query {
  /// In place of the statement's first word.
  std::string operation{};
  std::string_view sql{};
  const zval* values = nullptr;
};

void describe(span& to, const tracing::tracer& owner, const database& where, query asked) {
  const auto& config = owner.config();
  const auto masked = without_values(asked.sql, where.speaks, config.max_message_bytes);
  to.name = asked.operation.empty() ? tracing::operation_of(masked) : std::move(asked.operation);
  to.set("db.system", std::string{where.system});
  to.set("db.operation", to.name);
  if (!masked.empty())
    to.set("db.statement", owner.bounded(masked));
  if (!where.name.empty())
    to.set("db.name", where.name);
  if (!where.host.empty())
    to.set("server.address", where.host);
  if (where.port != 0)
    to.set("server.port", where.port);
  if (config.query_values && asked.values && Z_TYPE_P(asked.values) == IS_ARRAY)
    to.set("db.params", values_in(*asked.values, owner));
  if (to.name.empty())
    to.name = where.system;
}

template <database Where(const client_call&)>
void traced(const client_call& call, query asked) {
  auto* const spans = spans_in_trace();
  if (!spans || !spans->current().is_sampled || !spans->owner().has_apm())
    return call.run();
  auto& owner = spans->owner();
  auto made = owner.begin(spans->current(), "", tracing::span_kind::client);
  call.run();
  const auto ended = std::chrono::system_clock::now();
  const auto where = Where(call);
  describe(made, owner, where, std::move(asked));
  if (ended - made.began >= owner.config().slow_query)
    made.set("oxphp.db.slow", true);
  // To phpredis, false is also a key that is missing.
  if (EG(exception) || (Z_TYPE_P(call.result) == IS_FALSE && where.system != "redis")) {
    const bool has_state = !where.sqlstate.empty() && where.sqlstate != "00000";
    made.fail(has_state       ? where.sqlstate
              : EG(exception) ? ZSTR_VAL(EG(exception)->ce->name)
                              : "_OTHER");
  }
  owner.end(made, ended);
}

template <database Where(const client_call&)>
void run_statement(const client_call& call) {
  traced<Where>(call, {.sql = text_in(call.argument(2)), .values = call.argument(3)});
}

template <database Where(const client_call&)>
void run_operation(const client_call& call) {
  const auto name = lower_case(view(call.frame->func->common.function_name));
  const auto has = [&](const char* word) { return name.find(word) != std::string::npos; };
  traced<Where>(call, {has("begin")      ? "BEGIN"
                       : has("commit")   ? "COMMIT"
                       : has("rollback") ? "ROLLBACK"
                                         : "CONNECT"});
}

void execute_pdo(const client_call& call) {
  // PDO may let go of its text before the call returns.
  const std::string sql{view(php_pdo_stmt_fetch_object(call.object())->query_string)};
  traced<of_pdo>(call, {.sql = sql, .values = call.argument(2)});
}

/// Whichever of its result and its first argument is the statement.
void remember_statement(const client_call& call, std::string_view sql) {
  if (const auto* statement =
          Z_TYPE_P(call.result) == IS_OBJECT ? Z_OBJ_P(call.result) : call.object();
      statement && Z_TYPE_P(call.result) != IS_FALSE)
    prepared[statement->handle] = without_values(sql, dialect::mysql, 1U << 16U);
}

void prepare_mysqli(const client_call& call) {
  const auto sql = text_in(call.argument(2));
  traced<of_mysqli>(call, {"PREPARE", sql});
  remember_statement(call, sql);
}

void construct_statement(const client_call& call) {
  call.run();
  remember_statement(call, text_in(call.argument(3)));
}

void execute_mysqli(const client_call& call) {
  const auto sql = call.object() ? prepared[call.object()->handle] : "";
  traced<of_mysqli>(call, {.sql = sql, .values = call.argument(2)});
}

void run_command(const client_call& call) {
  traced<of_redis>(call, {tracing::operation_of(view(call.frame->func->common.function_name))});
}

/// The others send nothing.
bool is_command(std::string_view method) {
  constexpr auto local = std::to_array<std::string_view>(
      {"getoption", "setoption", "getlasterror", "clearlasterror", "getmode", "gethost", "getport",
       "getdbnum", "gettimeout", "getreadtimeout", "getpersistentid", "getauth", "isconnected",
       "gettransferredbytes", "cleartransferredbytes", "close"});
  return !method.starts_with('_') && std::ranges::count(local, method) == 0;
}

void trace_redis(std::string_view class_name) {
  auto* type = find_in<zend_class_entry>(CG(class_table), class_name);
  if (!type)
    return;
  zend_string* name = nullptr;
  void* method = nullptr;
  ZEND_HASH_FOREACH_STR_KEY_PTR(&type->function_table, name, method) {
    if (is_command(view(name)))
      wrap(*static_cast<zend_function*>(method), run_command);
  }
  ZEND_HASH_FOREACH_END();
}

} // namespace

void trace_databases() {
  wrap({"pdo::query", "pdo::exec"}, run_statement<of_pdo>);
  wrap(
      {"pdo::__construct", "pdo::connect", "pdo::begintransaction", "pdo::commit", "pdo::rollback"},
      run_operation<of_pdo>);
  wrap({"pdostatement::execute"}, execute_pdo);

  wrap({"mysqli::query", "mysqli_query", "mysqli::real_query", "mysqli_real_query",
        "mysqli::multi_query", "mysqli_multi_query", "mysqli::execute_query",
        "mysqli_execute_query"},
       run_statement<of_mysqli>);
  wrap({"mysqli::__construct", "mysqli::connect", "mysqli_connect", "mysqli::real_connect",
        "mysqli_real_connect", "mysqli::begin_transaction", "mysqli_begin_transaction",
        "mysqli::commit", "mysqli_commit", "mysqli::rollback", "mysqli_rollback"},
       run_operation<of_mysqli>);
  wrap({"mysqli::prepare", "mysqli_prepare", "mysqli_stmt::prepare", "mysqli_stmt_prepare"},
       prepare_mysqli);
  wrap({"mysqli_stmt::__construct"}, construct_statement);
  wrap({"mysqli_stmt::execute", "mysqli_stmt_execute", "mysqli_execute"}, execute_mysqli);

  trace_redis("redis");
  trace_redis("rediscluster");
}

} // namespace troupe::php
