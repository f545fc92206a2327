/// One site's queues: their store, and a consumer for each.
/// Thread: any, but for `consume`.
/// Lifetime: it ends after the pools' threads and timers.
#pragma once

#include "actors/jobs/consumer.hpp"

#include <deque>
#include <functional>
#include <memory>

namespace troupe::jobs {

class queues {
public:
  /// `make_pool` gives each queue its threads. `events` is the loop of their timers.
  queues(const settings& config, const std::shared_ptr<loop>& events,
         const std::function<worker_pool&(const queue_settings&)>& make_pool);

  /// Null if the settings have no such queue.
  [[nodiscard]] consumer* find(std::string_view name);
  [[nodiscard]] job_store& store() const noexcept { return *store_; }

  /// On the thread of `events`. Only one server at a time may consume.
  void consume(bool is_on);

  [[nodiscard]] bool is_idle() const;
  [[nodiscard]] std::vector<queue_stats> stats() const;

private:
  std::deque<consumer> consumers_;
  /// It ends first, since its last answers go to them.
  std::unique_ptr<job_store> store_;
};

} // namespace troupe::jobs
