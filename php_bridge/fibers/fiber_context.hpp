/// A request or task on a fiber, with its own share of the engine's state. Its waits suspend it.
/// Thread: its PHP thread.
/// Lifetime: owns itself from `launch` or `schedule` until `run` returns.
#pragma once

#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/fatal.hpp"
#include "php_bridge/engine/fiber.hpp"
#include "php_bridge/state/private_state.hpp"

#include <memory>

namespace troupe::php {

class fiber_context : public context {
public:
  explicit fiber_context(worker& home, web_state* web = nullptr);

  /// It is too large for the allocator's quick path, so a thread keeps the last one's memory.
  static void* operator new(std::size_t bytes); // NOLINT(misc-new-delete-overloads)
  static void operator delete(void* memory, std::size_t bytes) noexcept;

  /// Runs it until it first waits, or ends.
  static void launch(std::unique_ptr<fiber_context> made);

  /// It starts when the running coroutine waits or ends.
  static void schedule(std::unique_ptr<fiber_context> made);

  void wake() noexcept override;

  [[nodiscard]] bool is_fiber() const noexcept final { return true; }

  [[nodiscard]] private_state& state() noexcept { return state_; }

protected:
  /// Its whole life, on the fiber. Each call into the engine must be a `step`.
  virtual void run() = 0;

  /// In place of `run`, when there is no stack to run on.
  virtual void reject() = 0;

  /// Calls the engine, and carries on whatever happens in there: an uncaught exception is
  /// reported, and a fatal error ends only this call.
  void step(auto call) {
    std::ignore = survives(call);
    while (needs_recovery())
      recover(home());
  }

  /// Like a `step` for each, but they share one for as long as nothing goes wrong.
  void steps(auto... calls) {
    volatile std::size_t begun = 0;
    while (begun < sizeof...(calls))
      step([&] {
        std::size_t place = 0;
        const auto goes_well = [&](auto call) {
          if (++place <= begun)
            return true;
          begun = place;
          call();
          return !needs_recovery();
        };
        std::ignore = (goes_well(calls) && ...);
      });
  }

  /// The last of its steps but `end_sapi`.
  void end_state();

private:
  static bool needs_recovery() noexcept {
    return EG(exception) || ZEND_HAS_OOM() || CG(unclean_shutdown);
  }

  void pause() override;
  void resume() override;

  std::unique_ptr<fiber> fiber_;
  private_state state_;
  /// See `deferred_bailout`. While it runs, this is its resumer's.
  bool deferred_bailout_ = false;
};

} // namespace troupe::php
