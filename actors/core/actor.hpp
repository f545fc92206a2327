/// An actor is a plain `State` behind a CAF mailbox. `Message` is a variant of all that it can be
/// sent, and the state has a `handle` that takes each. It has no thread: an idle actor runs on the
/// sender's, so its reply is there when `send` returns. If another thread is inside it, that thread
/// handles the message too.
/// Thread: `send` on any. Handlers run one at a time, and must not block or run PHP.
/// Lifetime: the state ends with the `actor`, or after the last message sent to it.
#pragma once

#include "actors/core/mailbox.hpp"
#include "actors/core/on_fault.hpp"

#include <memory>
#include <utility>
#include <variant>

namespace troupe {

/// Gives each message to the state's handler for it.
template <class Message, class State>
envelope_handler handlers_of(std::shared_ptr<State> state) {
  return handler_for<Message>([state = std::move(state)](Message&& sent) {
    std::visit([&](auto& each) { state->handle(std::move(each)); }, sent);
  });
}

template <class State, class Message>
class actor {
public:
  explicit actor(const std::shared_ptr<State>& state)
      : state_{*state}, mailbox_{handlers_of<Message>(state)} {}

  template <class... Args>
  explicit actor(std::in_place_t /*tag*/, Args&&... arguments)
      : actor{std::make_shared<State>(std::forward<Args>(arguments)...)} {}

  void send(Message&& message) const noexcept {
    const vital_section inside;
    if (mailbox_.try_enter()) {
      contain_faults(
          [&] { std::visit([&](auto& each) { state_.handle(std::move(each)); }, message); });
      mailbox_.leave();
    } else {
      mailbox_.post(std::make_shared<Message>(std::move(message)));
    }
  }

private:
  State& state_;
  inline_mailbox mailbox_;
};

} // namespace troupe
