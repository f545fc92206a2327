#include "actors/registry/names.hpp"

#include <map>
#include <set>
#include <unordered_map>

namespace troupe::shared {

class names::state {
public:
  void handle(claim&& asked) {
    if (const auto known = bound_.find(asked.key); known != bound_.end())
      return asked.respond({verdict::bound, known->second});
    if (closed_ && !asked.is_stored)
      return asked.respond({verdict::closed});
    const auto [place, is_first] = factories_.try_emplace(asked.key, factory{asked.asker});
    auto& running = place->second;
    if (is_first)
      return asked.respond({verdict::yours});
    if (running.owner == asked.asker)
      return asked.respond({verdict::reentrant});
    if (waits_for(running, asked.asker))
      return asked.respond({verdict::cycle});
    awaited_[asked.asker] = &running;
    running.queue.push(std::move(asked));
  }

  void handle(settle&& given) {
    auto& ended = factories_.at(given.key);
    if (given.made) {
      bound_.emplace(given.key, given.made);
      keys_of_.emplace(given.made->id(), given.key);
      rename(*given.made);
    } else if (!ended.queue.empty()) {
      ended.owner = ended.queue.front().asker;
      return dismiss(ended.queue.pop(), {verdict::yours});
    }
    while (!ended.queue.empty())
      dismiss(ended.queue.pop(), {verdict::bound, given.made});
    factories_.erase(given.key);
  }

  void handle(give_up&& asked) {
    if (const auto running = factories_.find(asked.key); running != factories_.end())
      if (auto waiter = running->second.queue.withdraw(asked.which))
        dismiss(std::move(*waiter), {verdict::withdrawn});
  }

  void handle(remove&& asked) {
    auto binding = bound_.extract(asked.key);
    if (!binding)
      return asked.respond(nullptr);
    keys_of_.erase({binding.mapped()->id(), asked.key});
    rename(*binding.mapped());
    asked.respond(std::move(binding.mapped()));
  }

  void handle(forget&& told) {
    auto [next, end] =
        told.key ? bound_.equal_range(*told.key) : std::pair{bound_.begin(), bound_.end()};
    while (next != end)
      if (const auto& [key, target] = *next++; target->is_remote())
        handle(remove{key, {}});
  }

  void handle(list&& asked) const {
    std::vector<std::string> keys;
    keys.reserve(bound_.size());
    for (const auto& [key, target] : bound_)
      keys.push_back(key);
    asked.respond(std::move(keys));
  }

  void handle(close /*order*/) {
    closed_ = true;
    for (auto& [key, running] : factories_)
      while (!running.queue.empty() && !running.queue.front().is_stored)
        dismiss(running.queue.pop(), {verdict::closed});
  }

private:
  struct factory {
    const void* owner;
    waiters<claim> queue{};
  };

  void dismiss(claim&& waiter, claimed outcome) {
    awaited_.erase(waiter.asker);
    waiter.respond(std::move(outcome));
  }

  /// The walk ends, since no wait that would close a cycle is let in.
  [[nodiscard]] bool waits_for(const factory& first, const void* asker) const {
    for (const auto* owner = first.owner; owner != asker;) {
      const auto next = awaited_.find(owner);
      if (next == awaited_.end())
        return false;
      owner = next->second->owner;
    }
    return true;
  }

  /// An entry with several keys goes by the least. One in a store never stops standing for its key.
  void rename(entry& target) const {
    if (target.is_remote() && !target.name().empty())
      return;
    const auto least = keys_of_.lower_bound({target.id(), ""});
    target.rename(least != keys_of_.end() && least->first == target.id() ? least->second : "");
  }

  std::map<std::string, std::shared_ptr<entry>> bound_;
  std::set<std::pair<entry_id, std::string>> keys_of_;
  std::map<std::string, factory> factories_;
  /// By waiter.
  std::unordered_map<const void*, const factory*> awaited_;
  bool closed_ = false;
};

names::names() : actor_{std::in_place} {}

void names::tell(message&& what) const {
  actor_.send(std::move(what));
}

} // namespace troupe::shared
