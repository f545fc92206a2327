/// An actor like `troupe::actor`, but whose handlers run only on a store's thread.
/// Thread: `send` on any.
/// Lifetime: the state ends after its last message, and after any handler that shares it.
#pragma once

#include "actors/core/actor.hpp"
#include "actors/remote/store.hpp"

#include <memory>
#include <utility>

namespace troupe::remote {

template <class State, class Message>
class pinned_actor {
public:
  pinned_actor(std::shared_ptr<store> home, std::shared_ptr<State> state)
      : body_{std::make_shared<body>(std::move(home), std::move(state))} {}

  void send(Message&& message) const {
    body_->mailbox.post(std::make_shared<Message>(std::move(message)));
  }

  /// Only for what the state keeps in atomics.
  [[nodiscard]] const State& readings_of() const noexcept { return *body_->state; }

private:
  struct body : std::enable_shared_from_this<body> {
    body(std::shared_ptr<store> given_home, std::shared_ptr<State> given_state)
        : home{std::move(given_home)}, state{std::move(given_state)} {}

    std::shared_ptr<store> home;
    std::shared_ptr<State> state;
    pinned_mailbox mailbox{handlers_of<Message>(state), [this] {
                             home->post([self = this->shared_from_this()] { self->mailbox.run(); });
                           }};
  };

  std::shared_ptr<body> body_;
};

} // namespace troupe::remote
