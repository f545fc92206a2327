#include "actors/shared/mutex.hpp"

namespace troupe::shared {

std::shared_ptr<const value> mutex::read() {
  count_op();
  return content_;
}

std::optional<refusal> mutex::write(value next) {
  if (content_ && *content_ == next)
    return std::nullopt;
  auto other = std::make_shared<const value>(std::move(next));
  if (auto refused =
          content_ ? holdings_.replace(*content_, *other) : holdings_.take_in({other.get(), 1}))
    return refused;
  const std::lock_guard guard{swapping_};
  content_.swap(other);
  return std::nullopt;
}

report mutex::describe() const {
  const auto now = lock_.inspect();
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

sample mutex::peek(std::size_t /*most_items*/) const {
  const std::lock_guard guard{swapping_};
  return content_ ? sample{{{.content = *content_}}} : sample{};
}

} // namespace troupe::shared
