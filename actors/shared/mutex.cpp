#include "actors/shared/mutex.hpp"

namespace troupe::shared {

report mutex::describe() const {
  const auto now = lock().inspect();
  fact holder{"held_by_thread", {}};
  if (now.held_by)
    holder.content = now.held_by->text();
  using enum measurement::kind;
  return {
      {{"corrupted", false},
       {"waiters", static_cast<std::int64_t>(now.waiters)},
       {"last_acquire_ms", now.last_acquire_ms},
       holder},
      {{"mutex_waiters", "Fibers that wait for the lock.", gauge, static_cast<double>(now.waiters)},
       {"mutex_acquires_total", "Times that the lock was taken.", counter,
        static_cast<double>(now.acquires)},
       {"mutex_contended_total", "Calls that found the lock held by another fiber.", counter,
        static_cast<double>(now.contended)}}};
}

} // namespace troupe::shared
