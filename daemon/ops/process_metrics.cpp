#include "daemon/ops/process_metrics.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <optional>

namespace troupe {
namespace {

/// Nothing, if there is no descriptor left to look with.
std::optional<double> count_entries(const char* directory) {
  std::error_code failure;
  const std::filesystem::directory_iterator first{directory, failure};
  if (failure)
    return std::nullopt;
  return std::distance(first, {});
}

} // namespace

void add_process_metrics(exposition& out, std::chrono::system_clock::time_point started) {
  out.set_prefix("process_");
  out.gauge("start_time_seconds", "When the daemon started, in Unix time.",
            std::chrono::duration<double>{started.time_since_epoch()}.count());
  out.counter("cpu_seconds_total", "Processor time of all threads, user and system.",
              1.0 * std::clock() / CLOCKS_PER_SEC);

  if (double mapped = 0, resident = 0; std::ifstream{"/proc/self/statm"} >> mapped >> resident) {
    out.gauge("virtual_memory_bytes", "Address space in use.", mapped * getpagesize());
    out.gauge("resident_memory_bytes", "Memory in RAM.", resident * getpagesize());
  }
  if (const auto threads = count_entries("/proc/self/task"))
    out.gauge("threads", "Threads of all kinds.", *threads);

  rlimit space{};
  getrlimit(RLIMIT_AS, &space);
  out.gauge("virtual_memory_max_bytes", "The limit on address space.", space.rlim_cur);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  out.gauge("max_fds", "The limit on open files.", files.rlim_cur);
  // The listing's own descriptor is among them.
  if (const auto open = count_entries("/proc/self/fd"))
    out.gauge("open_fds", "Open files and sockets.", *open - 1);
}

} // namespace troupe
