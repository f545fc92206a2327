// mysqli's links, statements and results, as clients that one fiber uses at a time.

#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/clients.hpp"
#include "php_bridge/hooks/mysql.hpp"

#include <mysqli/php_mysqli_structs.h>

namespace troupe::php {
namespace {

template <class T>
T* inside(zend_object* object) noexcept {
  const auto* resource = static_cast<MYSQLI_RESOURCE*>(php_mysqli_fetch_object(object)->ptr);
  return resource ? static_cast<T*>(resource->ptr) : nullptr;
}

MYSQLND_CONN_DATA* of_link(zend_object* object) {
  const auto* link = inside<MY_MYSQL>(object);
  return link && link->mysql ? link->mysql->data : nullptr;
}

/// A statement or result may outlive its link, and nothing would then forget the connection.
MYSQLND_CONN_DATA* if_open(MYSQLND_CONN_DATA* connection) noexcept {
  return connection && connection->state.state != CONN_QUIT_SENT ? connection : nullptr;
}

MYSQLND_CONN_DATA* of_statement(zend_object* object) {
  const auto* own = inside<MY_STMT>(object);
  return own && own->stmt && own->stmt->data ? if_open(own->stmt->data->conn) : nullptr;
}

MYSQLND_CONN_DATA* of_result(zend_object* object) {
  const auto* result = inside<MYSQLND_RES>(object);
  return result && result->unbuf ? if_open(result->conn) : nullptr;
}

bool has_status(void* handle, unsigned flag) noexcept {
  const auto* open = if_open(static_cast<MYSQLND_CONN_DATA*>(handle));
  return open && (open->upsert_status->server_status & flag) != 0;
}

// It fails while a result is unread, and in an XA transaction.
void roll_back_mysql(void* handle) {
  auto* link = static_cast<MYSQLND_CONN_DATA*>(handle);
  if (link->m->tx_commit_or_rollback(link, false, 0, nullptr) != PASS)
    link->m->send_close(link);
}

void resume_autocommit(void* handle) {
  if (auto* link = if_open(static_cast<MYSQLND_CONN_DATA*>(handle)))
    link->m->set_autocommit(link, 1);
}

template <MYSQLND_CONN_DATA* HandleOf(zend_object*)>
client mysqli_client(std::string_view class_name) {
  return {
      .class_name = class_name,
      .refusal = "mysqli_sql_exception",
      .connection_of =
          [](zend_object* object) {
            auto* handle = HandleOf(object);
            return connection{&mysql_driver, handle, handle};
          },
  };
}

} // namespace

const driver mysql_driver{
    .is_in_transaction = [](void* handle) { return has_status(handle, SERVER_STATUS_IN_TRANS); },
    .roll_back = roll_back_mysql,
    .has_unread_result =
        [](void* handle) {
          const auto* open = if_open(static_cast<MYSQLND_CONN_DATA*>(handle));
          return open && open->state.state > CONN_READY;
        },
    .has_autocommit = [](void* handle) { return has_status(handle, SERVER_STATUS_AUTOCOMMIT); },
    .resume_autocommit = resume_autocommit,
};

// PDO MySQL installs no headers. Its data starts with the connection.
void* mysql_handle_in(void* pdo_driver_data) noexcept {
  return (*static_cast<MYSQLND**>(pdo_driver_data))->data;
}

void hook_mysqli() {
  auto links = mysqli_client<of_link>("mysqli");
  links.owns_connection = true;
  guard_methods(links);
  guard_methods(mysqli_client<of_statement>("mysqli_stmt"));
  guard_methods(mysqli_client<of_result>("mysqli_result"));
  guard_functions("mysqli");
}

} // namespace troupe::php
