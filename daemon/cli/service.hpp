/// One server process: its parts, wired together, and its life. It boots, serves until its keeper
/// has it retire or stop, and ends.
/// Thread: the main one.
#pragma once

#include "actors/supervisor/engine.hpp"
#include "daemon/cli/hosted_sites.hpp"
#include "daemon/http/server.hpp"
#include "daemon/keeper/keeper_client.hpp"
#include "daemon/ops/internal_server.hpp"
#include "daemon/system/file_watch.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

namespace troupe {

class service {
public:
  service(settings config, keeper_client& keeper);
  service(const service&) = delete;
  service& operator=(const service&) = delete;
  ~service() { keeper_.stop_listening(); }

  /// Throws `std::runtime_error`, with one line for the operator.
  void boot();

  /// After `boot` has thrown. Its consumers finish the items that they have taken.
  void give_up();

  /// Returns the exit status.
  int run();

private:
  void take_listeners();
  void open();
  void take_what_was_released();
  [[nodiscard]] std::optional<std::string> watch_files();
  void retire(bool is_patient);
  void stop(const std::string& cause);
  [[nodiscard]] bool stop_workers();
  void leave_peers();
  void take_counts(const std::string& packed);
  [[nodiscard]] snapshot observe() const;
  [[nodiscard]] keeper_client::status check_health();

  keeper_client& keeper_;
  const settings config_;
  bool has_predecessor_ = false;
  bool has_taken_over_ = false;
  std::atomic<bool> draining_ = false;
  std::atomic<bool> has_io_threads_ = false;
  std::atomic<std::shared_ptr<const carried_counts>> earlier_;
  std::mutex taking_counts_;

  // Each is declared after those that it needs.
  std::unique_ptr<engine> engine_;
  hosted_sites sites_;
  tls_server tls_;
  http_server public_;
  std::optional<internal_server> internal_;
  std::optional<file_watch> files_;
};

} // namespace troupe
