#include "php_bridge/state/private_state.hpp"

#include <algorithm>

namespace troupe::php {

private_state::private_state(web_state* web, bool alone) noexcept
    : inherited_{alone || web ? inherited_superglobals::none : inherited_superglobals::others},
      web_{web}, is_alone_{alone} {}

void private_state::prepare(std::shared_ptr<family_state>& family) {
  if (is_alone_)
    return;
  if (!family)
    family = std::make_shared<family_state>();
  family_ = family.get();
  family_->environment.prepare();
  inherited_.prepare();
}

void private_state::enter() {
  entered_ = this;
  engine_.enter();
  swap();
  ini_.enter();
  engine_.announce_directory();
  if (web_)
    superglobals::catch_up();
}

void private_state::leave(bool has_ended) {
  entered_ = nullptr;
  ini_.leave();
  engine_.leave(has_ended);
  swap();
  engine_.announce_directory();
}

void private_state::begin() {
  engine_.inherit();
  libraries_.inherit();
  if (web_) {
    web_->session.inherit();
    web_->zlib.inherit();
  } else {
    engine_state::inherit_error_level();
  }
}

void private_state::ensure_copy(const std::type_info& type, copy_owner owner,
                                state_copy* (*make)()) {
  if (owner == copy_owner::family && !family_)
    return;
  auto& copies = owner == copy_owner::family ? family_->copies : copies_;
  const auto has_type = [&](const auto& each) {
    const auto& copy = *each;
    return typeid(copy) == type;
  };
  if (is_copying_ || std::ranges::any_of(copies, has_type))
    return;
  // What goes back to the thread must bear no trace of this fiber's directives.
  is_copying_ = true;
  ini_.leave();
  state_copy* made = nullptr;
  const bool returned = survives([&] { made = make(); });
  if (returned)
    copies.emplace_back(made)->swap();
  ini_.enter();
  is_copying_ = false;
  if (!returned)
    zend_bailout();
}

void private_state::make_default() {
  ini_changes::make_default();
  engine_.swap_inherited();
  handlers_.swap();
  libraries_.swap();
  inherited_.swap();
  family_->environment.swap();
  for (auto* copies : {&copies_, &family_->copies})
    while (!copies->empty())
      take_last(*copies)->release();
  inherit_again();
}

void private_state::inherit_again() const {
  engine_.inherit_again();
  handlers::release();
  handlers_.inherit();
  libraries::release();
  libraries_.inherit();
  inherited_.inherit();
  family_->environment.inherit();
}

void private_state::swap() {
  handlers_.swap();
  libraries_.swap();
  soap_.swap();
  inherited_.swap();
  if (family_) {
    family_->environment.swap();
    for (const auto& copy : family_->copies)
      copy->swap();
  }
  if (web_) {
    web_->variables.swap();
    web_->session.swap();
    web_->zlib.swap();
    web_->links.swap();
  }
  for (const auto& copy : copies_)
    copy->swap();
}

std::unique_ptr<state_copy> private_state::take_last(state_copies& copies) noexcept {
  auto last = std::move(copies.back());
  copies.pop_back();
  return last;
}

} // namespace troupe::php
