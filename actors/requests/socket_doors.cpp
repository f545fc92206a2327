#include "actors/requests/socket_doors.hpp"

#include "actors/core/on_fault.hpp"

namespace troupe {

void socket_door::put(std::shared_ptr<exchange> call) {
  const std::scoped_lock lock{mutex_};
  if (is_closed_ || waiting_.size() >= most_waiting)
    return call->refuse(is_closed_ ? refusal::shutting_down : refusal::queue_full);
  waiting_.push_back(std::move(call));
  wake_(true);
}

std::shared_ptr<exchange> socket_door::take(reply<bool> wake) {
  const vital_section inside;
  const std::scoped_lock lock{mutex_};
  if (waiting_.empty()) {
    if (!is_closed_)
      wake_ = std::move(wake);
    return nullptr;
  }
  auto next = std::move(waiting_.front());
  waiting_.pop_front();
  return next;
}

void socket_door::close() {
  const vital_section inside;
  const std::scoped_lock lock{mutex_};
  is_closed_ = true;
  for (const auto& each : std::exchange(waiting_, {}))
    each->refuse(refusal::shutting_down);
  wake_(true);
}

std::shared_ptr<socket_door> socket_doors::open(const std::string& path) {
  const vital_section inside;
  const std::scoped_lock lock{mutex_};
  auto& door = by_path_[path];
  if (door && !door->is_closed())
    return nullptr;
  is_empty_ = false;
  return door = std::make_shared<socket_door>(path.empty());
}

std::shared_ptr<socket_door> socket_doors::find(std::string_view path) const {
  const std::scoped_lock lock{mutex_};
  for (const auto each : {path, std::string_view{}})
    if (const auto found = by_path_.find(each); found != by_path_.end())
      return found->second;
  return nullptr;
}

} // namespace troupe
