/// Which coroutine waits for which lock, and who holds that. It never has a cycle, as the wait that
/// would close one is refused. A lock is here only while somebody waits for it.
/// Thread: any.
#pragma once

#include <mutex>
#include <unordered_map>

namespace troupe::shared {

class wait_graph {
public:
  /// False, with nothing changed, if `holder` is waiting for `waiter`, however indirectly.
  [[nodiscard]] bool begin_wait(const void* waiter, const void* lock, const void* holder);

  /// `holder` has the lock now, and may be `waiter`.
  void end_wait(const void* waiter, const void* holder);

private:
  struct contested {
    const void* holder = nullptr;
    std::size_t waiters = 0;
  };

  std::mutex mutex_;
  std::unordered_map<const void*, const void*> awaited_;
  std::unordered_map<const void*, contested> locks_;
};

} // namespace troupe::shared
