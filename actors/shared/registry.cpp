#include "actors/shared/registry.hpp"

#include <mutex>
#include <unordered_map>

namespace troupe::shared {
namespace {

/// An entry's end may end those that it holds. They take turns, as a long chain of nested
/// destructors would overflow the stack.
void destroy(entry* ended) {
  thread_local std::vector<entry*>* in_line = nullptr;
  if (in_line) {
    in_line->push_back(ended);
    return;
  }
  std::vector<entry*> line;
  in_line = &line;
  delete ended;
  while (!line.empty()) {
    const std::unique_ptr<entry> next{line.back()};
    line.pop_back();
  }
  in_line = nullptr;
}

} // namespace

struct registry::directory {
  std::mutex mutex;
  std::unordered_map<entry_id, std::weak_ptr<entry>> by_id;
};

registry::registry(const shared_settings& config)
    : books_{std::make_shared<ledger>(config)}, directory_{std::make_shared<directory>()} {}

std::shared_ptr<entry> registry::enrol(std::unique_ptr<entry> made) {
  const auto strike_off = [listed = directory_](entry* ended) {
    {
      const std::lock_guard lock{listed->mutex};
      listed->by_id.erase(ended->id());
    }
    destroy(ended);
  };
  std::shared_ptr<entry> handle{made.release(), strike_off};
  const std::lock_guard lock{directory_->mutex};
  directory_->by_id.emplace(handle->id(), handle);
  return handle;
}

std::vector<std::shared_ptr<entry>> registry::entries() const {
  std::vector<std::shared_ptr<entry>> alive;
  const std::lock_guard lock{directory_->mutex};
  alive.reserve(directory_->by_id.size());
  for (const auto& [id, listed] : directory_->by_id)
    if (auto handle = listed.lock())
      alive.push_back(std::move(handle));
  return alive;
}

std::vector<measurement> registry::totals() const {
  return {{"deadlock_detected_total", "Lock cycles that were broken with a DeadlockException.",
           measurement::kind::counter, static_cast<double>(books_->deadlocks)},
          {"pool_destroy_skipped_total", "Pooled resources that ended without their $destroy.",
           measurement::kind::counter, static_cast<double>(books_->skipped_destroys)}};
}

void registry::close_all() {
  if (closed_.exchange(true))
    return;
  for (const auto& each : entries())
    each->shut_down();
}

} // namespace troupe::shared
