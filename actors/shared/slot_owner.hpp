/// A thread, as pools see it. A pooled resource never leaves the thread that made it, so a pool
/// that wants one destroyed leaves an order here.
/// Thread: any.
#pragma once

#include "actors/shared/lock_holder.hpp"
#include "actors/shared/reference_graph.hpp"

#include <atomic>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

namespace troupe::shared {

/// Unique in its pool.
using slot_id = std::uint64_t;

class slot_owner {
public:
  struct order {
    entry_id pool = 0;
    /// Nothing if the pool has ended, and all that is kept for it should go.
    std::optional<slot_id> slot{};
  };

  /// `notify` is called for each order, on any thread.
  slot_owner(thread_name name, std::function<void()> notify)
      : name_{std::move(name)}, notify_{std::move(notify)} {}

  [[nodiscard]] const thread_name& name() const noexcept { return name_; }
  [[nodiscard]] bool has_orders() const noexcept { return has_orders_; }

  void give(order next) {
    {
      const std::lock_guard guard{mutex_};
      orders_.push_back(next);
      has_orders_ = true;
    }
    notify_();
  }

  [[nodiscard]] std::optional<order> take() {
    const std::lock_guard guard{mutex_};
    if (orders_.empty())
      return std::nullopt;
    const auto next = orders_.front();
    orders_.pop_front();
    has_orders_ = !orders_.empty();
    return next;
  }

private:
  thread_name name_;
  std::function<void()> notify_;
  std::mutex mutex_;
  std::deque<order> orders_;
  std::atomic<bool> has_orders_ = false;
};

} // namespace troupe::shared
