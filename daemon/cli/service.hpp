/// The daemon's parts, wired together, and its life: `boot`, `open`, any number of `reload`s, and
/// `drain`.
/// Thread: the main one.
#pragma once

#include "actors/supervisor/engine.hpp"
#include "actors/supervisor/runtime.hpp"
#include "daemon/http/server.hpp"
#include "daemon/ops/internal_server.hpp"
#include "daemon/sites/site.hpp"
#include "daemon/system/file_watch.hpp"
#include "daemon/system/systemd.hpp"
#include "daemon/system/watchdog.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <optional>

namespace troupe {

class service {
public:
  service(settings config, const service_manager& manager);

  /// Throws `std::runtime_error`, with one line for the operator.
  void boot(inherited_sockets sockets);
  void open();

  /// If `load` throws or the new code does not boot, the old workers serve on, and the log says
  /// why.
  void reload(const std::function<settings()>& load);

  void drain(std::string_view cause);

private:
  void take_on(settings wanted);
  [[nodiscard]] snapshot observe() const;
  [[nodiscard]] std::optional<std::string> find_fault();

  const service_manager& manager_;
  /// As at the start. The parts that keep a reference read only what a reload cannot change.
  const settings first_;
  std::atomic<std::shared_ptr<const settings>> current_{std::make_shared<settings>(first_)};
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic<bool> draining_ = false;
  std::atomic<std::uint64_t> reloads_ = 0;
  std::atomic<std::uint64_t> failed_reloads_ = 0;

  // Each is declared after those that it needs.
  std::unique_ptr<engine> engine_;
  runtime runtime_;
  site site_;
  http_server public_;
  std::optional<internal_server> internal_;
  std::optional<file_watch> files_;
  std::optional<watchdog> watchdog_;
};

} // namespace troupe
