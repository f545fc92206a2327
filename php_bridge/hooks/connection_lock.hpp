/// The running context's lock on a connection that other fibers may share.
/// Thread: a PHP thread, inside `native`.
/// Lifetime: one call of the client's.
#pragma once

#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/zend.hpp"

namespace troupe::php {

/// The lesser of `max_execution_time` and `default_socket_timeout`, from now.
[[nodiscard]] instant lock_deadline();

class connection_lock {
public:
  /// Waits for it. At the `lock_deadline`, or in a deadlock, it raises `refusal`.
  /// Any address that stands for the connection will do.
  connection_lock(const void* connection, zend_class_entry* refusal);
  connection_lock(const connection_lock&) = delete;
  connection_lock& operator=(const connection_lock&) = delete;
  ~connection_lock();

  /// Until the request and its executor tasks have ended, only they may lock it. A worker's
  /// script never ends, so it and its tasks reserve nothing.
  void reserve();

  /// While `kept`, as for a transaction, the lock outlasts the call. It ends with the context.
  void keep(bool kept);

  /// False if the context held the lock already: it kept it, or this call is inside another.
  [[nodiscard]] bool is_new() const noexcept { return is_new_; }

private:
  const void* connection_;
  context& user_;
  bool is_new_;
};

/// Whether a context other than the running one holds the lock.
[[nodiscard]] bool is_locked_by_another(const void* connection) noexcept;

[[nodiscard]] bool is_awaited(const void* connection) noexcept;

/// Undoes the running context's `reserve`.
void end_reservation(const void* connection);

/// Call it when a connection is freed, since another may get its address.
void forget_connection(const void* connection) noexcept;

/// The running request lets others have all the connections that it has reserved.
void end_reservations();

} // namespace troupe::php
