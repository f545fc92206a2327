// mysqli's links, statements and results, as clients that take turns.

#include "php_bridge/hooks/categories.hpp"
#include "php_bridge/hooks/clients.hpp"
#include "php_bridge/hooks/turn.hpp"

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

template <MYSQLND_CONN_DATA* ConnectionOf(zend_object*)>
client mysqli_client(std::string_view class_name) {
  return {
      .class_name = class_name,
      .refusal = "mysqli_sql_exception",
      .connection_of = [](zend_object* object) -> const void* { return ConnectionOf(object); },
      .is_in_transaction =
          [](zend_object* object) {
            const auto* connection = if_open(ConnectionOf(object));
            return connection &&
                   (connection->upsert_status->server_status & SERVER_STATUS_IN_TRANS);
          },
      .roll_back =
          [](zend_object* object) {
            auto* connection = ConnectionOf(object);
            connection->m->tx_commit_or_rollback(connection, false, 0, nullptr);
          },
  };
}

} // namespace

void hook_mysqli() {
  auto links = mysqli_client<of_link>("mysqli");
  links.before_free = [](zend_object* object) { forget_connection(of_link(object)); };
  guard_methods(links);
  guard_methods(mysqli_client<of_statement>("mysqli_stmt"));
  guard_methods(mysqli_client<of_result>("mysqli_result"));
  guard_functions("mysqli");
}

} // namespace troupe::php
