#include "actors/registry/registry.hpp"

#include "actors/remote/store.hpp"

#include <algorithm>
#include <mutex>
#include <unordered_set>

namespace troupe::shared {
namespace {

/// An entry's end may end those that it holds. They end one after another, as a long chain of
/// nested destructors would overflow the stack.
void destroy(entry* ended) {
  thread_local std::vector<entry*>* pending = nullptr;
  if (pending) {
    pending->push_back(ended);
    return;
  }
  std::vector<entry*> queue;
  pending = &queue;
  delete ended;
  while (!queue.empty()) {
    const std::unique_ptr<entry> next{queue.back()};
    queue.pop_back();
  }
  pending = nullptr;
}

} // namespace

struct registry::directory {
  std::mutex mutex;
  struct listing {
    std::weak_ptr<entry> handle;
    /// Valid while it is listed, even once its last handle has gone.
    const entry* subject;
  };
  std::map<entry_id, listing> by_id;
  std::map<entry_type, std::uint64_t> ended_ops;
};

registry::registry(const shared_settings& config, std::shared_ptr<loop> timer_loop,
                   server_number server)
    : totals_{std::make_shared<shared_totals>(config)}, directory_{std::make_shared<directory>()},
      timer_loop_{std::move(timer_loop)}, server_{server} {
  if (config.enabled)
    for (const auto& each : config.stores)
      stores_.push_back(std::make_shared<remote::store>(
          each, [this](auto key) { names_.tell(names::forget{std::move(key)}); }));
}

registry::~registry() {
  for (const auto& each : stores_)
    each->stop();
}

std::shared_ptr<remote::store> registry::store_of(const std::string& key) const {
  const auto found =
      std::ranges::find_if(stores_, [&](const auto& each) { return each->matches(key); });
  return found == stores_.end() ? nullptr : *found;
}

std::shared_ptr<entry> registry::add(std::unique_ptr<entry> made) {
  const auto unlist = [listed = directory_](entry* ended) {
    {
      const std::lock_guard lock{listed->mutex};
      // A twin may be made again while the last one is ending.
      if (const auto own = listed->by_id.find(ended->id());
          own != listed->by_id.end() && own->second.subject == ended)
        listed->by_id.erase(own);
      listed->ended_ops[ended->type()] += ended->ops();
    }
    destroy(ended);
  };
  std::shared_ptr<entry> handle{made.release(), unlist};
  {
    const std::lock_guard lock{directory_->mutex};
    directory_->by_id.insert_or_assign(handle->id(), directory::listing{handle, handle.get()});
  }
  if (closed_ && handle->is_remote())
    handle->shut_down();
  return handle;
}

std::vector<std::shared_ptr<entry>> registry::entries() const {
  std::vector<std::shared_ptr<entry>> alive;
  const std::lock_guard lock{directory_->mutex};
  alive.reserve(directory_->by_id.size());
  for (const auto& [id, listed] : directory_->by_id)
    if (auto handle = listed.handle.lock())
      alive.push_back(std::move(handle));
  return alive;
}

std::vector<measurement> registry::measurements() const {
  const auto skipped = [](std::string_view reason, std::uint64_t count) -> measurement {
    return {"pool_destroy_skipped_total",
            "Pooled resources that ended without their $destroy.",
            measurement::kind::counter,
            static_cast<double>(count),
            "reason",
            reason};
  };
  std::vector<measurement> all{
      {"deadlock_detected_total", "Lock cycles that were broken with a DeadlockException.",
       measurement::kind::counter, static_cast<double>(totals_->deadlocks)},
      {"channel_items_lost_total", "Items that were still in a channel when Troupe ended it.",
       measurement::kind::counter, static_cast<double>(totals_->channel_items_lost)},
      skipped("request_ended", totals_->destroys_skipped_at_end),
      skipped("other_thread", totals_->destroys_skipped_elsewhere)};
  for (const auto& each : stores_)
    std::ranges::move(each->measure(), std::back_inserter(all));
  return all;
}

std::shared_ptr<entry> registry::find(entry_id id) const {
  const std::lock_guard lock{directory_->mutex};
  const auto found = directory_->by_id.find(id);
  return found == directory_->by_id.end() ? nullptr : found->second.handle.lock();
}

bool registry::is_reachable_by_name(const entry& target) const {
  if (!target.name().empty() || target.is_away())
    return true;
  std::vector<entry_id> next;
  for (const auto& each : entries())
    if (!each->name().empty())
      next.push_back(each->id());
  std::unordered_set<entry_id> reached;
  while (!next.empty()) {
    const auto holder = next.back();
    next.pop_back();
    for (const auto held : held_by(holder))
      if (reached.insert(held).second)
        next.push_back(held);
  }
  return reached.contains(target.id());
}

std::map<entry_type, registry::type_total> registry::totals_by_type() const {
  std::map<entry_type, type_total> totals;
  const std::lock_guard lock{directory_->mutex};
  for (const auto& [type, name] : entry_types)
    totals[type].ops = directory_->ended_ops[type];
  for (const auto& [id, listed] : directory_->by_id) {
    auto& total = totals[listed.subject->type()];
    ++total.count;
    total.bytes += listed.subject->bytes();
    total.ops += listed.subject->ops();
  }
  return totals;
}

void registry::close_all() {
  if (closed_.exchange(true))
    return;
  names_.tell(names::close{});
  for (const auto& each : entries())
    each->shut_down();
}

} // namespace troupe::shared
