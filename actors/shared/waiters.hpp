/// The questions that an actor cannot answer yet, in the order that they came. Any of them can
/// leave in constant time, on average. A `Waiter` keeps its `reply` in a member named `respond`.
/// Thread: its actor's.
#pragma once

#include <cstddef>
#include <iterator>
#include <list>
#include <optional>
#include <unordered_map>
#include <utility>

namespace troupe::shared {

/// Whether a question that cannot be met at once joins the waiters.
enum class wait_mode : bool { immediate, blocking };

/// The asker has stopped waiting. The actor answers now, unless it has already.
struct withdrawal {
  const void* ticket;
};

template <class Waiter>
class waiters {
public:
  [[nodiscard]] bool empty() const noexcept { return queue_.empty(); }
  [[nodiscard]] std::size_t size() const noexcept { return queue_.size(); }
  [[nodiscard]] Waiter& front() noexcept { return queue_.front(); }

  [[nodiscard]] auto begin() noexcept { return queue_.begin(); }
  [[nodiscard]] auto end() noexcept { return queue_.end(); }

  /// Null if that question is not waiting here.
  [[nodiscard]] Waiter* find(withdrawal which) {
    const auto place = place_of(which);
    return place == queue_.end() ? nullptr : &*place;
  }

  void push(Waiter waiter) { queue_.push_back(std::move(waiter)); }

  [[nodiscard]] Waiter pop() { return remove(queue_.begin()); }

  /// Nothing if that question is not waiting here.
  [[nodiscard]] std::optional<Waiter> withdraw(withdrawal which) {
    const auto place = place_of(which);
    if (place == queue_.end())
      return std::nullopt;
    return remove(place);
  }

private:
  using position = typename std::list<Waiter>::iterator;

  position place_of(withdrawal which) {
    const auto newcomers = static_cast<std::ptrdiff_t>(queue_.size() - places_.size());
    for (auto place = std::prev(queue_.end(), newcomers); place != queue_.end(); ++place)
      places_.emplace(place->respond.ticket(), place);
    const auto found = places_.find(which.ticket);
    return found == places_.end() ? queue_.end() : found->second;
  }

  Waiter remove(position place) {
    if (!places_.empty())
      places_.erase(place->respond.ticket());
    auto waiter = std::move(*place);
    queue_.erase(place);
    return waiter;
  }

  std::list<Waiter> queue_;
  /// Of those that came before the last withdrawal. Most lines never see one, and need no index.
  std::unordered_map<const void*, position> places_;
};

} // namespace troupe::shared
