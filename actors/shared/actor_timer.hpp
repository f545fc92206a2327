/// A timer for an actor, which has no thread and so no loop. It borrows one.
/// Thread: its actor's. `notify` is called on the loop's, and may come after the timer's end.
#pragma once

#include "actors/core/loop.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <utility>

namespace troupe::shared {

class actor_timer {
public:
  explicit actor_timer(std::shared_ptr<loop> home) noexcept : home_{std::move(home)} {}
  actor_timer(const actor_timer&) = delete;
  actor_timer& operator=(const actor_timer&) = delete;
  ~actor_timer() {
    if (when_ != never)
      contain_faults([this] { set(never, {}); });
  }

  /// Replaces what was set before.
  void set(instant when, std::function<void()> notify) {
    when_ = when;
    home_->post([&home = *home_, key = key_, when, notify = std::move(notify)] {
      if (*key)
        home.cancel(**key);
      *key = when == never ? std::nullopt : std::optional{home.at(when, notify)};
    });
  }

  [[nodiscard]] instant when() const noexcept { return when_; }

private:
  std::shared_ptr<loop> home_;
  instant when_ = never;
  /// Only the loop's thread looks inside.
  std::shared_ptr<std::optional<loop::timer_key>> key_ =
      std::make_shared<std::optional<loop::timer_key>>();
};

} // namespace troupe::shared
