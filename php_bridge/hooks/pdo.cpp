// PDO and its statements, with any driver, as clients that one fiber uses at a time.

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/clients.hpp"
#include "php_bridge/hooks/connection_lock.hpp"
#include "php_bridge/hooks/mysql.hpp"

extern "C" {
#include <pdo/php_pdo_driver.h>
}

#include <string>

namespace troupe::php {
namespace {

/// A persistent connection goes by its name, which a constructor knows before there is a handle.
/// The top bit of a hash is set, so it is no object's address.
const void* named(std::string_view id) noexcept {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<const void*>(zend_hash_func(id.data(), id.size()));
}

/// Null unless it is to MySQL.
void* mysql_in(void* handle) noexcept {
  const auto& own = *static_cast<pdo_dbh_t*>(handle);
  const std::string_view name{own.driver->driver_name, own.driver->driver_name_len};
  return name == "mysql" ? mysql_handle_in(own.driver_data) : nullptr;
}

bool is_in_transaction(void* handle) {
  if (auto* link = mysql_in(handle))
    return mysql_driver.is_in_transaction(link);
  auto* own = static_cast<pdo_dbh_t*>(handle);
  return own->methods->in_transaction ? own->methods->in_transaction(own) : own->in_txn;
}

void roll_back_pdo(void* handle) {
  auto* own = static_cast<pdo_dbh_t*>(handle);
  if (auto* link = mysql_in(handle))
    mysql_driver.roll_back(link);
  else
    own->methods->rollback(own);
  own->in_txn = false;
}

constexpr driver pdo_driver{
    .is_in_transaction = is_in_transaction,
    .roll_back = roll_back_pdo,
    .has_unread_result =
        [](void* handle) {
          auto* link = mysql_in(handle);
          return link && mysql_driver.has_unread_result(link);
        },
    .has_autocommit =
        [](void* handle) {
          auto* link = mysql_in(handle);
          return link && mysql_driver.has_autocommit(link);
        },
    .resume_autocommit =
        [](void* handle) {
          mysql_driver.resume_autocommit(mysql_in(handle));
          static_cast<pdo_dbh_t*>(handle)->auto_commit = 1;
        },
};

connection connection_of(pdo_dbh_t* handle) noexcept {
  if (!handle || !handle->driver)
    return {};
  return {&pdo_driver, handle,
          handle->is_persistent ? named({handle->persistent_id, handle->persistent_id_len})
                                : handle};
}

/// PDO rolls back as it frees a connection's last object. A persistent one's count includes the
/// list that it is in.
void before_freeing_pdo(zend_object* object) {
  auto* handle = php_pdo_dbh_fetch_inner(object);
  if (!handle || (handle->is_persistent && handle->refcount > 2))
    return;
  forget_transaction(handle);
  if (const auto* key = connection_of(handle).key;
      !handle->is_persistent || !is_locked_by_another(key))
    forget_connection(key);
}

/// The name that PDO's constructor will make of its arguments.
const void* persistent_connection(zend_execute_data* call) {
  const auto* options = ZEND_CALL_ARG(call, 4);
  if (ZEND_CALL_NUM_ARGS(call) != 4 || Z_TYPE_P(options) != IS_ARRAY)
    return nullptr;
  const auto* option = zend_hash_index_find_deref(Z_ARR_P(options), PDO_ATTR_PERSISTENT);
  if (!option)
    return nullptr;
  const auto text = [](const zval* value) {
    return std::string{Z_TYPE_P(value) == IS_STRING ? Z_STRVAL_P(value) : ""};
  };
  const auto label = text(option);
  const bool has_label =
      !label.empty() && !is_numeric_string(label.data(), label.size(), nullptr, nullptr, false);
  if (!has_label && !zend_is_true(option))
    return nullptr;

  auto source = text(ZEND_CALL_ARG(call, 1));
  if (char* aliased = nullptr; cfg_get_string(("pdo.dsn." + source).c_str(), &aliased) == SUCCESS)
    source = aliased;
  return named("PDO:DBH:DSN=" + source + ':' + text(ZEND_CALL_ARG(call, 2)) + ':' +
               text(ZEND_CALL_ARG(call, 3)) + (has_label ? ':' + label : ""));
}

template <pdo_dbh_t* HandleOf(zend_object*)>
client pdo_client(std::string_view class_name) {
  return {
      .class_name = class_name,
      .refusal = "pdoexception",
      .connection_of = [](zend_object* object) { return connection_of(HandleOf(object)); },
  };
}

pdo_dbh_t* handle_of_statement(zend_object* object) {
  return php_pdo_stmt_fetch_object(object)->dbh;
}

void fetch_locked(const zval& statement, auto fetch) {
  const auto* key = connection_of(handle_of_statement(Z_OBJ(statement))).key;
  if (!context::current() || !is_locked_by_another(key))
    return fetch();
  native([&] {
    const connection_lock lock{key, php_pdo_get_exception()};
    guarded(fetch);
  });
}

decltype(zend_class_entry::get_iterator) php_get_iterator = nullptr;

// `foreach` fetches a statement's rows without calling any of its methods.
zend_object_iterator* get_iterator(zend_class_entry* type, zval* statement, int by_reference) {
  zend_object_iterator* rows = nullptr;
  fetch_locked(*statement, [&] { rows = php_get_iterator(type, statement, by_reference); });
  if (!rows)
    return nullptr;
  static const auto* const php_steps = rows->funcs;
  static const auto steps = [] {
    auto ours = *php_steps;
    ours.move_forward = [](zend_object_iterator* self) {
      fetch_locked(self->data, [self] { php_steps->move_forward(self); });
    };
    return ours;
  }();
  rows->funcs = &steps;
  return rows;
}

} // namespace

void hook_pdo() {
  auto connections = pdo_client<php_pdo_dbh_fetch_inner>("pdo");
  connections.connection_sought = persistent_connection;
  connections.before_free = before_freeing_pdo;
  guard_methods(connections);
  guard_methods(pdo_client<handle_of_statement>("pdostatement"));
  auto* statements = find_in<zend_class_entry>(CG(class_table), "pdostatement");
  php_get_iterator = std::exchange(statements->get_iterator, get_iterator);
}

} // namespace troupe::php
