/// An actor like `troupe::actor`, but whose handlers run only on a store's thread.
/// Thread: `send` on any.
/// Lifetime: the state ends after its last message, and after any handler that shares it.
#pragma once

#include "actors/mailbox.hpp"
#include "actors/remote/store.hpp"

#include <memory>
#include <utility>

namespace troupe::remote {

template <class State>
class pinned_actor {
public:
  pinned_actor(std::shared_ptr<store> home, std::shared_ptr<State> state)
      : body_{std::make_shared<body>(std::move(home), std::move(state))} {}

  template <class Message>
  void send(Message message) const {
    body_->mailbox.post(
        make_letter([&state = *body_->state, message = std::move(message)]() mutable {
          state.handle(std::move(message));
        }));
  }

  /// Only for what the state keeps in atomics.
  [[nodiscard]] const State& glance() const noexcept { return *body_->state; }

private:
  struct body : std::enable_shared_from_this<body> {
    body(std::shared_ptr<store> given_home, std::shared_ptr<State> given_state)
        : home{std::move(given_home)}, state{std::move(given_state)} {}

    std::shared_ptr<store> home;
    std::shared_ptr<State> state;
    pinned_mailbox mailbox{
        [this] { home->post([self = this->shared_from_this()] { self->mailbox.run(); }); }};
  };

  std::shared_ptr<body> body_;
};

} // namespace troupe::remote
