/// Transactions on a mysqlnd connection, which both mysqli and PDO MySQL have inside.
/// Thread: a PHP thread.
#pragma once

#include "php_bridge/hooks/transactions.hpp"

namespace troupe::php {

/// Its handle is a `MYSQLND_CONN_DATA`.
extern const driver mysql_driver;

/// The handle that is in the `driver_data` of a PDO MySQL connection.
[[nodiscard]] void* mysql_handle_in(void* pdo_driver_data) noexcept;

} // namespace troupe::php
