/// Pings systemd's watchdog for as long as the daemon serves. It has a thread of its own, because a
/// reload can keep the main one for minutes.
/// Thread: `find_fault` is called on that thread, and must not block.
/// Lifetime: the manager, and whatever `find_fault` reads, outlive it.
#pragma once

#include "daemon/system/systemd.hpp"

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>

namespace troupe {

class watchdog {
public:
  /// Why the daemon does not serve, if it does not.
  using fault_finder = std::function<std::optional<std::string>()>;

  watchdog(const service_manager& manager, fault_finder find_fault);

private:
  void run(const std::stop_token& stop) const;

  const service_manager& manager_;
  fault_finder find_fault_;
  std::jthread thread_;
};

} // namespace troupe
