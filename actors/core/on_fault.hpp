/// A PHP thread that faults is parked for good, so no destructor of its runs. Whatever others would
/// then wait for in vain is guarded by an `on_fault`, which another thread runs in its place.
/// Thread: a guard is made and destroyed on the thread that it guards. Its action must not run PHP,
/// or use anything `thread_local`.
#pragma once

#include "actors/core/hooked_list.hpp"

#include <utility>

namespace troupe {

class fault_cleanup : public list_hook<fault_cleanup> {
public:
  using list = hooked_list<fault_cleanup, fault_cleanup>;

  virtual void run() = 0;

  /// The newest first. Null on a thread whose fault ends the process.
  static inline thread_local list* of_this_thread = nullptr;

protected:
  fault_cleanup() noexcept {
    if (of_this_thread)
      of_this_thread->push_front(*this);
  }
  ~fault_cleanup() = default;
};

template <class Action>
class on_fault final : public fault_cleanup {
public:
  explicit on_fault(Action action) noexcept : action_{std::move(action)} {}
  on_fault(const on_fault&) = delete;
  on_fault& operator=(const on_fault&) = delete;
  ~on_fault() = default;

  void run() override { action_(); }

private:
  Action action_;
};

/// Marks code that other threads cannot do without, such as an actor's handler. After a fault in it
/// they would hang, so that one ends the process.
class vital_section {
public:
  vital_section() noexcept { ++depth_; }
  vital_section(const vital_section&) = delete;
  vital_section& operator=(const vital_section&) = delete;
  ~vital_section() { --depth_; }

  [[nodiscard]] static bool is_entered() noexcept { return depth_ > 0; }

private:
  static inline thread_local unsigned depth_ = 0;
};

} // namespace troupe
