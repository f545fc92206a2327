#include "actors/locks/class_loads.hpp"

#include <algorithm>

namespace troupe {

class_loads::claim::claim(class_loads& all, std::string_view name, coroutine& by) noexcept
    : all_{all}, name_{name}, by_{by} {
  all.claims_.push_back(*this);
}

class_loads::claim::~claim() {
  for (const auto& each : all_.waiters_)
    if (each.name == name_)
      each.who->wake();
}

const coroutine* class_loads::loader_of(std::string_view name) const {
  const auto found = std::ranges::find(claims_, name, &claim::name_);
  return found == claims_.end() ? nullptr : &found->by_;
}

bool class_loads::is_worth_waiting_for(std::string_view name, const coroutine& asker) const {
  const auto* loader = loader_of(name);
  while (loader && loader != &asker) {
    const auto waits = std::ranges::find(waiters_, loader, &waiter::who);
    loader = waits == waiters_.end() ? nullptr : loader_of(waits->name);
    if (!loader)
      return true;
  }
  return false;
}

wait_end class_loads::wait_for(std::string_view name, coroutine& waiting) {
  waiter mine{{}, name, &waiting};
  waiters_.push_back(mine);
  return waiting.wait([&] { return !loader_of(name); });
}

} // namespace troupe
