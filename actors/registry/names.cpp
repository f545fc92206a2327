#include "actors/registry/names.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>
#include <set>

namespace troupe::shared {

class names::state {
public:
  explicit state(std::function<bool(const std::string&)> is_stored)
      : is_stored_{std::move(is_stored)} {}

  template <class Message>
  void handle(Message&& what) {
    const auto here = [this]<class Own>(Own&& own) { this->on(std::forward<Own>(own)); };
    if constexpr (requires { what.key.size(); }) {
      if (route_.is_away() && is_stored_(what.key))
        return here(std::forward<Message>(what));
    }
    route_.deliver(std::forward<Message>(what), here);
  }

  void handle(forget&& told) { on(std::move(told)); }

  void handle(list&& asked) {
    for (const auto& [key, target] : bound_)
      asked.stored.push_back(key);
    if (route_.is_away())
      return route_.forward(std::move(asked));
    auto& keys = asked.stored;
    std::ranges::sort(keys);
    keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
    asked.respond(std::move(keys));
  }

private:
  void on(claim&& asked) {
    if (const auto known = bound_.find(asked.key); known != bound_.end())
      return asked.respond({verdict::bound, known->second});
    if (closed_ && !is_stored_(asked.key))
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

  void on(settle&& given) {
    const auto running = factories_.find(given.key);
    if (running == factories_.end())
      return;
    auto& ended = running->second;
    if (given.made) {
      bind(given.key, given.made);
    } else if (!ended.queue.empty()) {
      ended.owner = ended.queue.front().asker;
      return dismiss(ended.queue.pop(), {verdict::yours});
    }
    while (!ended.queue.empty())
      dismiss(ended.queue.pop(), {verdict::bound, given.made});
    factories_.erase(given.key);
  }

  void on(give_up&& asked) {
    if (const auto running = factories_.find(asked.key); running != factories_.end())
      if (auto waiter = running->second.queue.withdraw(asked.which))
        dismiss(std::move(*waiter), {verdict::withdrawn});
  }

  void on(remove&& asked) {
    auto binding = bound_.extract(asked.key);
    if (!binding)
      return asked.respond(nullptr);
    keys_of_.erase({binding.mapped()->id(), asked.key});
    rename(*binding.mapped());
    asked.respond(std::move(binding.mapped()));
  }

  void on(forget&& told) {
    auto [next, end] =
        told.key ? bound_.equal_range(*told.key) : std::pair{bound_.begin(), bound_.end()};
    while (next != end)
      if (const auto& [key, target] = *next++; target->is_remote())
        on(remove{key, {}});
  }

  void on(close /*order*/) {
    closed_ = true;
    for (auto& [key, running] : factories_)
      while (!running.queue.empty() && !is_stored_(key))
        dismiss(running.queue.pop(), {verdict::closed});
  }

  void on(abandon ended) {
    for (auto next = factories_.begin(); next != factories_.end();)
      if (const auto& [key, running] = *next++; ended.covers(running.owner))
        on(settle{key, nullptr});
  }

  void on(move_to<names>&& order) {
    arrive moving;
    std::vector<claim> waiting;
    for (const auto& [key, target] : bound_)
      if (!target->is_remote())
        moving.bound.emplace_back(key, target);
    for (auto& [key, running] : factories_) {
      if (is_stored_(key))
        continue;
      moving.claimed.emplace_back(key, running.owner);
      while (!running.queue.empty())
        awaited_.erase(waiting.emplace_back(running.queue.pop()).asker);
    }
    std::erase_if(bound_, [this](const auto& each) { return !is_stored_(each.first); });
    std::erase_if(factories_, [this](const auto& each) { return !is_stored_(each.first); });

    route_.point_at(std::move(order.there));
    route_.forward(std::move(moving));
    for (auto& each : waiting)
      route_.forward(std::move(each));
  }

  void on(arrive&& given) {
    for (const auto& [key, target] : given.bound)
      if (!is_stored_(key))
        bind(key, target);
      else
        spdlog::warn("\"{}\" now matches shared.stores, so the entry in this daemon is dropped",
                     key);
    for (const auto& [key, owner] : given.claimed)
      factories_.try_emplace(key, factory{owner});
    route_.point_at(nullptr);
  }

  void bind(const std::string& key, const std::shared_ptr<entry>& target) {
    bound_.emplace(key, target);
    keys_of_.emplace(target->id(), key);
    rename(*target);
  }

  struct factory {
    coroutine_id owner;
    waiters<claim> queue{};
  };

  void dismiss(claim&& waiter, claimed outcome) {
    awaited_.erase(waiter.asker);
    waiter.respond(std::move(outcome));
  }

  /// The walk ends, since no wait that would close a cycle is let in.
  [[nodiscard]] bool waits_for(const factory& first, coroutine_id asker) const {
    for (auto owner = first.owner; owner != asker;) {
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

  std::function<bool(const std::string&)> is_stored_;
  route<names> route_;
  std::map<std::string, std::shared_ptr<entry>> bound_;
  std::set<std::pair<entry_id, std::string>> keys_of_;
  std::map<std::string, factory> factories_;
  /// By waiter.
  std::map<coroutine_id, const factory*> awaited_;
  bool closed_ = false;
};

names::names(std::function<bool(const std::string&)> is_stored)
    : actor_{std::in_place, std::move(is_stored)} {}

void names::tell(message&& what) const {
  actor_.send(std::move(what));
}

} // namespace troupe::shared
