/// The transactions that are open on a thread, and whose each is. One that its request or task
/// leaves open is rolled back. They keep no connection alive: one that goes must be forgotten.
/// Thread: a PHP thread that runs a context.
#pragma once

namespace troupe::php {

class connection_lock;

/// What a kind of connection knows of transactions. Each function takes its handle.
struct driver {
  bool (*is_in_transaction)(void*);
  /// An engine call. If the server cannot be told, it closes the connection.
  void (*roll_back)(void*);
  /// Whether others may be waiting, in the server, for such a transaction to end.
  bool takes_locks = true;
  /// Optional.
  bool (*has_unread_result)(void*) = nullptr;
  /// Optional, the two together.
  bool (*has_autocommit)(void*) = nullptr;
  void (*resume_autocommit)(void*) = nullptr;
};

struct connection {
  const driver* kind = nullptr;
  void* handle = nullptr;
  /// What its lock is known by.
  const void* key = nullptr;
};

[[nodiscard]] inline bool has_autocommit(const connection& used) {
  return used.kind->has_autocommit && used.kind->has_autocommit(used.handle);
}

/// After each call. The lock is kept for as long as a transaction is open, and a result that is
/// left unread reserves the connection.
void follow_transaction(const connection& used, connection_lock& lock, bool had_autocommit);

/// The handle is going, and its transaction with it.
void forget_transaction(const void* handle) noexcept;

/// Inside `native`: rolls back what the running context has open on it.
void end_transaction(const void* handle);

/// Inside `native`: the same, for all that it began inside so many executor tasks, or more.
void end_transactions(unsigned executor_tasks = 0);

/// Inside `native`: the same, for those whose connection another context is waiting for.
void end_awaited_transactions();

/// These ask about the running context.
[[nodiscard]] bool has_transactions() noexcept;
[[nodiscard]] bool has_awaited_transactions() noexcept;

/// Whether a context that cannot go on while this one holds the thread has locks in a database.
[[nodiscard]] bool does_another_hold_locks() noexcept;

} // namespace troupe::php
