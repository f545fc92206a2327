/// Which coroutine waits for which lock, and who holds that. It never has a cycle, as the wait that
/// would close one is refused. A lock is here only while somebody waits for it.
/// Thread: any.
#pragma once

#include "actors/shared/lock_holder.hpp"

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

namespace troupe::shared {

class wait_graph {
public:
  /// False, with nothing changed, if `holder` is waiting for `waiter`, however indirectly.
  [[nodiscard]] bool begin_wait(coroutine_id waiter, const void* lock, coroutine_id holder);

  /// `holder` has the lock now, and may be `waiter`.
  void end_wait(coroutine_id waiter, coroutine_id holder);

  /// Of the lock that it waits for, if it does.
  [[nodiscard]] std::optional<coroutine_id> holder_for(coroutine_id waiter);

private:
  struct contested {
    coroutine_id holder;
    std::size_t waiters = 0;
  };

  std::mutex mutex_;
  std::map<coroutine_id, const void*> awaited_;
  std::unordered_map<const void*, contested> locks_;
};

} // namespace troupe::shared
