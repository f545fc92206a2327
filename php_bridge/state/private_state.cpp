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
  trade();
  ini_.enter();
  engine_.announce_directory();
  if (web_)
    superglobals::catch_up();
}

void private_state::leave() {
  ini_.leave();
  trade();
  engine_.announce_directory();
}

void private_state::begin() {
  engine_.inherit();
  libraries_.inherit();
  inherited_.inherit();
  if (family_ && !std::exchange(family_->has_begun, true))
    family_->environment.inherit();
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
    copies.emplace_back(made)->trade();
  ini_.enter();
  is_copying_ = false;
  if (!returned)
    zend_bailout();
}

void private_state::bequeath() {
  ini_changes::bequeath();
  engine_.trade_heritage();
  handlers_.trade();
  libraries_.trade();
  inherited_.trade();
  family_->environment.trade();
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

void private_state::trade() {
  engine_.trade();
  handlers_.trade();
  libraries_.trade();
  soap_.trade();
  inherited_.trade();
  if (family_) {
    family_->environment.trade();
    for (const auto& copy : family_->copies)
      copy->trade();
  }
  if (web_) {
    web_->variables.trade();
    web_->session.trade();
    web_->zlib.trade();
    web_->links.trade();
  }
  for (const auto& copy : copies_)
    copy->trade();
}

std::unique_ptr<state_copy> private_state::take_last(state_copies& copies) noexcept {
  auto last = std::move(copies.back());
  copies.pop_back();
  return last;
}

} // namespace troupe::php
