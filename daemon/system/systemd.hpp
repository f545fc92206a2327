/// What systemd gives the daemon, and what the daemon tells it. Without systemd, nothing is given
/// and nothing is sent.
/// Thread: the keeper's.
#pragma once

#include "actors/core/descriptor.hpp"

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

struct inherited_socket {
  /// `http`, `plain` or `internal`.
  std::string use;
  descriptor listening;
};

/// Takes them out of the environment, and out of reach of the programs that PHP starts. Throws
/// `std::runtime_error` if one cannot be served.
std::vector<inherited_socket> take_inherited_sockets();

/// Whether a `NAME=value` of the environment is one that only the keeper may have.
[[nodiscard]] bool is_for_main_process(std::string_view variable) noexcept;

class service_manager {
public:
  service_manager();

  void report_ready(std::string_view status) const;
  void report_reloading() const;
  /// It is asked to wait that long, if its own timeout is shorter.
  void report_stopping(std::chrono::microseconds longest) const;
  void report_alive() const;

  /// How long it waits for `report_alive`. Zero if it does not.
  [[nodiscard]] std::chrono::microseconds watchdog_timeout() const noexcept { return timeout_; }

private:
  std::chrono::microseconds timeout_{};
};

} // namespace troupe
