/// One run of a long-running script or class, on a thread of its own, from its start to its exit.
/// Thread: `begin`, `end` and the notes on its own; the rest on any.
/// Lifetime: shared by its set and by the worker that runs it.
#pragma once

#include "actors/core/descriptor.hpp"
#include "actors/core/hooked_list.hpp"
#include "actors/dispatch/job.hpp"
#include "actors/workers/worker.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

namespace troupe {

class service_run final : public job, public std::enable_shared_from_this<service_run> {
public:
  /// The slot of a class that is no worker of a `Daemon`.
  static constexpr std::int64_t master = -1;

  struct condition {
    bool has_ended = false;
    bool has_failed = false;
    bool is_stopping = false;
    bool is_busy = false;
    /// Since it last gave a sign of life.
    deadline_clock::duration silence{};
    std::chrono::system_clock::time_point started_at{};
  };

  /// `turn` is held until it ends, and `on_end` is then called on any thread.
  service_run(service_settings what, std::int64_t slot, descriptor turn,
              std::chrono::milliseconds grace, std::function<void(bool has_failed)> on_end);

  [[nodiscard]] const service_settings& what() const noexcept { return what_; }
  /// A script's replica, from 0.
  [[nodiscard]] std::int64_t slot() const noexcept { return slot_; }
  /// For the log.
  [[nodiscard]] std::string title() const;
  [[nodiscard]] condition now() const;

  /// Asks it to end, and interrupts it when its grace is over. One that has shown no sign of
  /// heeding such a request is interrupted at once, as a process with no handler for SIGTERM is.
  void stop(bool forces = false);

  /// `stop`, and it is not to be started again.
  void dismiss(bool forces = false) {
    was_dismissed_ = true;
    stop(forces);
  }
  [[nodiscard]] bool was_dismissed() const noexcept { return was_dismissed_; }

  /// Has `wait` return.
  void nudge();

  /// False if it was stopped first, in which case it has ended.
  [[nodiscard]] bool begin(coroutine& runner);
  void end(bool has_failed);

  [[nodiscard]] bool is_run_by(const coroutine& caller) const noexcept {
    return &caller == runner_;
  }

  /// Returns early on a stop, and for its runner on a nudge too.
  wait_end wait(coroutine& caller, instant deadline);

  /// Asking this is the sign that it heeds a stop.
  [[nodiscard]] bool is_stopping();
  void note_activity(bool is_busy);
  /// Zero is no limit but that of the daemon's own stop.
  void set_grace(std::chrono::milliseconds grace);

  void refuse(refusal reason) noexcept override { end(reason != refusal::shutting_down); }
  void lose() noexcept override { end(/*has_failed=*/true); }

private:
  struct sleeper : list_hook<sleeper> {
    coroutine* who = nullptr;
  };

  void tell_runner(void (*what)(service_run&, coroutine&));
  void interrupt_at(instant when);

  const service_settings what_;
  const std::int64_t slot_;

  mutable std::mutex mutex_;
  descriptor turn_;
  std::chrono::milliseconds grace_;
  std::function<void(bool)> on_end_;
  condition now_{.started_at = std::chrono::system_clock::now()};
  instant heard_at_ = deadline_clock::now();
  std::shared_ptr<worker> host_;
  coroutine* runner_ = nullptr;
  /// The other coroutines of its thread that are in `wait`.
  hooked_list<sleeper, sleeper> sleepers_;
  bool has_heard_stop_ = false;
  bool was_interrupted_ = false;
  std::atomic<bool> heeds_stop_ = false;
  std::atomic<bool> is_nudged_ = false;
  std::atomic<bool> was_dismissed_ = false;
};

} // namespace troupe
