/// An actor is a plain `State` with a `handle` overload for each message, behind a CAF mailbox.
/// It has no thread: an idle actor runs on the sender's, so its reply is there when `send`
/// returns. If another thread is inside it, that thread handles the message too.
/// Thread: `send` on any. Handlers run one at a time, and must not block or run PHP.
/// Lifetime: the state ends with the `actor`, or after the last message sent to it.
#pragma once

#include "actors/mailbox.hpp"

#include <memory>
#include <utility>

namespace troupe {

template <class State>
class actor {
public:
  template <class... Args>
  explicit actor(std::in_place_t /*tag*/, Args&&... arguments)
      : actor{std::make_shared<State>(std::forward<Args>(arguments)...)} {}

  template <class Message>
  void send(Message message) const noexcept {
    if (mailbox_.try_enter()) {
      contain_faults([&] { state_.handle(std::move(message)); });
      mailbox_.leave();
    } else {
      mailbox_.post(make_letter([&state = state_, message = std::move(message)]() mutable {
        state.handle(std::move(message));
      }));
    }
  }

private:
  explicit actor(std::shared_ptr<State> state) : state_{*state}, mailbox_{std::move(state)} {}

  State& state_;
  roaming_mailbox mailbox_;
};

} // namespace troupe
