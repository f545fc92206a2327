#include "actors/shared/wait_graph.hpp"

namespace troupe::shared {

bool wait_graph::begin_wait(coroutine_id waiter, const void* lock, coroutine_id holder) {
  const std::lock_guard guard{mutex_};
  for (auto blocker = holder; blocker != waiter;) {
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

std::optional<coroutine_id> wait_graph::holder_for(coroutine_id waiter) {
  const std::lock_guard guard{mutex_};
  const auto found = awaited_.find(waiter);
  return found == awaited_.end() ? std::nullopt : std::optional{locks_.at(found->second).holder};
}

void wait_graph::end_wait(coroutine_id waiter, coroutine_id holder) {
  const std::lock_guard guard{mutex_};
  const auto wanted = locks_.find(awaited_.extract(waiter).mapped());
  wanted->second.holder = holder;
  if (--wanted->second.waiters == 0)
    locks_.erase(wanted);
}

} // namespace troupe::shared
