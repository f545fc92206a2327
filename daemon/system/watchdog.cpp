#include "daemon/system/watchdog.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace troupe {

watchdog::watchdog(const service_manager& manager, fault_finder find_fault)
    : manager_{manager}, find_fault_{std::move(find_fault)},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void watchdog::run(const std::stop_token& stop) const {
  using namespace std::chrono_literals;
  pthread_setname_np(pthread_self(), "watchdog");

  // It looks often, so that a passing fault, such as a worker's recycling, costs only a few pings.
  const auto timeout = manager_.watchdog_timeout();
  const auto period = std::clamp<std::chrono::microseconds>(timeout / 8, 1ms, 1s);
  const auto misses_to_log = std::max<std::int64_t>(timeout / 2 / period, 1);

  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any alarm;
  for (std::int64_t misses = 0; !stop.stop_requested();) {
    if (const auto fault = find_fault_(); !fault) {
      manager_.report_alive();
      misses = 0;
    } else if (++misses == misses_to_log) {
      spdlog::error("systemd's watchdog gets no pings: {}", *fault);
    }
    alarm.wait_for(lock, stop, period, [] { return false; });
  }
}

} // namespace troupe
