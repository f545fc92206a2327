/// A stack for PHP to run on, which outlives its jobs: mapping one costs more than a request.
/// It is a bare engine context, so that a bailout stays inside it and no PHP code can resume it.
/// Thread: its PHP thread.
/// Lifetime: within one engine request.
#pragma once

#include "actors/core/hooked_list.hpp"
#include "php_bridge/engine/zend.hpp"

#include <zend_fibers.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

namespace troupe::php {

class fiber : public list_hook<fiber> {
public:
  fiber(const fiber&) = delete;
  fiber& operator=(const fiber&) = delete;
  ~fiber();

  /// Makes `Fiber::suspend()` refuse these fibers. Call it when the engine starts.
  static void install();

  /// A spare one if there is any. Null if the system has no room for another stack.
  static std::unique_ptr<fiber> take();
  static void give_back(std::unique_ptr<fiber> finished);
  static void destroy_spares();

  /// The Fiber object that stands for the request or task that is running, even while one of the
  /// application's Fibers runs inside it. Null on the thread's own stack.
  [[nodiscard]] static zend_object* running_identity() noexcept;

  /// `job` starts at the next `enter`. It must not bail out. `state` is what its owner reads at
  /// each `enter`, and is only prefetched.
  void assign(std::function<void()> job, std::span<const std::byte> state = {}) {
    job_ = std::move(job);
    state_ = state;
  }

  /// Runs the job until it calls `leave` or ends. Returns whether it has ended.
  [[nodiscard]] bool enter();

  /// Returns to whoever entered, even from inside one of the application's own Fibers.
  void leave();

  /// False while one of the application's Fibers, or the collector's, runs inside this one.
  [[nodiscard]] bool is_innermost() const noexcept {
    return EG(current_fiber_context) == &context_;
  }

private:
  fiber() = default;

  static void work(zend_fiber_transfer* first);
  void run_job(zend_vm_stack page, std::size_t bytes);
  void release_identity();
  void switch_sides();
  void prefetch_successors() const noexcept;

  zend_fiber_context context_{};
  /// Where `enter` goes while the fiber is suspended, and where `leave` goes while it runs.
  zend_fiber_context* other_side_ = &context_;
  zend_fiber* identity_ = nullptr;
  std::function<void()> job_;
  std::span<const std::byte> state_;
  int error_reporting_ = 0;
};

} // namespace troupe::php
