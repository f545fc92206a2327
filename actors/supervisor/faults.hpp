/// Contains a crash in a PHP thread. The signal's handler notes where the thread was, tells the
/// supervisor, and parks the thread for good: it is never resumed or unwound. A fault on any other
/// thread, or in a `vital_section`, ends the process as usual.
#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string_view>

namespace troupe {

class engine;

/// A text that a signal's handler can write. What does not fit is cut off.
class fixed_text {
public:
  void assign(std::string_view text) noexcept { size_ = text.copy(bytes_.data(), bytes_.size()); }
  [[nodiscard]] std::string_view view() const noexcept { return {bytes_.data(), size_}; }

private:
  std::array<char, 512> bytes_{};
  std::size_t size_ = 0;
};

/// What is not known is empty.
struct code_position {
  fixed_text request_id;
  fixed_text file;
  std::uint32_t line = 0;
};

struct fault_report {
  /// Zero until the thread is parked. Then any thread may read the rest.
  std::atomic<int> signal = 0;
  code_position where;
  /// The kernel's number for the thread.
  std::atomic<pid_t> thread = 0;
};

inline constexpr auto fault_names =
    std::to_array<std::string_view>({"SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT", "stuck"});

[[nodiscard]] std::string_view name_of_fault(int signal) noexcept;

/// Once in a process. `announce` runs in the handler, for each thread that is parked.
void contain_crashes(void (*announce)() noexcept);

/// For its life, a fault on the calling thread parks it, fills `report`, and adds to the eventfd
/// `notice`.
class fault_zone {
public:
  fault_zone(fault_report& report, const engine& php, int notice);
  /// A fault parks the thread, and nobody is told.
  fault_zone();
  fault_zone(const fault_zone&) = delete;
  fault_zone& operator=(const fault_zone&) = delete;
  ~fault_zone();

  struct state;

private:
  std::unique_ptr<state> state_;
};

/// Whether a thread has been parked, and this one waits for a native lock, which that may hold.
[[nodiscard]] bool may_wait_for_parked_thread(const fault_report& of);

/// Parks a thread that is stuck, as if it had faulted. Unless `insists`, it is spared while it is
/// inside libc or a `vital_section`, whose locks others need.
void park_stuck_thread(pthread_t thread, bool insists) noexcept;

} // namespace troupe
