/// One site's long-running PHP. It keeps the entries of `services` running, and starts the classes
/// that PHP asks for. Each replica has a name on the host, so the next server starts its own only
/// when this one's has ended.
/// Thread: any.
/// Lifetime: it ends after its pool's threads and timers.
#pragma once

#include "actors/services/service_run.hpp"
#include "actors/workers/stats.hpp"
#include "actors/workers/worker_pool.hpp"

#include <map>
#include <mutex>

namespace troupe {

class service_set {
public:
  static constexpr std::size_t most_runs = 4096;

  service_set(const settings& config, worker_pool& threads) : config_{config}, threads_{threads} {}

  void start();

  /// Asks every run to end, and starts none from now on.
  void stop();

  /// Runs a class once. False if that slot of it is running on this host. `parent` is nudged when
  /// it ends, and takes it along when it ends itself.
  [[nodiscard]] bool spawn(const std::string& class_name, std::int64_t slot,
                           const std::shared_ptr<service_run>& parent);

  /// For a class that the caller runs itself. Null if it is running on this host.
  [[nodiscard]] std::shared_ptr<service_run> adopt(const std::string& class_name);

  /// The latest run of it in this server, or null.
  [[nodiscard]] std::shared_ptr<service_run> find(const std::string& class_name,
                                                  std::int64_t slot) const;

  [[nodiscard]] std::vector<service_stats> stats() const;

private:
  using key = std::pair<std::string, std::int64_t>;

  void keep_running(const service_settings& what, std::int64_t slot, unsigned failures_in_a_row);
  std::shared_ptr<service_run> enter(const service_settings& what, std::int64_t slot,
                                     std::function<void(bool)> on_end);
  [[nodiscard]] std::shared_ptr<service_run> latest(const key& which) const;
  void submit(std::shared_ptr<service_run> run);
  void on_ended(const key& which, const std::string& name, bool has_failed);

  const settings& config_;
  worker_pool& threads_;

  mutable std::mutex mutex_;
  std::atomic<bool> is_stopped_ = false;
  /// By a script's name, or a class's in lower case.
  std::map<key, std::shared_ptr<service_run>> runs_;
  std::size_t live_runs_ = 0;
  std::map<std::string, std::uint64_t> failures_;
};

} // namespace troupe
