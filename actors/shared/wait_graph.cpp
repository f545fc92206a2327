#include "actors/shared/wait_graph.hpp"

namespace troupe::shared {

bool wait_graph::begin_wait(const void* waiter, const void* lock, const void* holder) {
  const std::lock_guard guard{mutex_};
  for (const auto* blocker = holder; blocker != waiter;) {
    const auto next = awaited_.find(blocker);
    if (next == awaited_.end()) {
      awaited_[waiter] = lock;
      auto& wanted = locks_[lock];
      wanted = {holder, wanted.waiters + 1};
      return true;
    }
    blocker = locks_.at(next->second).holder;
  }
  return false;
}

void wait_graph::end_wait(const void* waiter, const void* holder) {
  const std::lock_guard guard{mutex_};
  const auto wanted = locks_.find(awaited_.extract(waiter).mapped());
  wanted->second.holder = holder;
  if (--wanted->second.waiters == 0)
    locks_.erase(wanted);
}

} // namespace troupe::shared
