#include "actors/core/answer.hpp"

#include "actors/core/spin.hpp"

namespace troupe {

void answer_slot::watch(listener* waiter) {
  waiter_ = waiter;
  if (state_ != state::open)
    return;
  home_ = loop::current();
  auto expected = state::open;
  state_.compare_exchange_strong(expected, state::watched);
}

void answer_slot::block() {
  if (spin_until([this] { return ready(); }, 5us))
    return;
  watch(nullptr);
  while (!ready())
    home_->run_once();
}

void answer_slot::notify(std::shared_ptr<answer_slot> slot) {
  const auto home = slot->home_;
  auto wake = [slot = std::move(slot)] {
    if (slot->waiter_)
      slot->waiter_->wake();
  };
  if (home->is_current())
    wake();
  else
    home->post(std::move(wake));
}

} // namespace troupe
