/// The two kinds of CAF actor that Troupe has. Each carries one type of message, as plain data, to
/// one handler. No other file names CAF, whose headers are slow to compile and whose API differs
/// between versions.
/// Thread: `post` on any.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <utility>

namespace troupe {

/// A message of the mailbox's own type, while CAF has it.
using envelope = std::shared_ptr<void>;
using envelope_handler = std::function<void(void*)>;

template <class Message>
envelope_handler handler_for(auto handler) {
  return [handler = std::move(handler)](void* sent) {
    handler(std::move(*static_cast<Message*>(sent)));
  };
}

void log_handler_fault(const std::exception& fault) noexcept;

/// CAF ends an actor whose handler throws, and every later message would go unanswered.
void contain_faults(auto handler) noexcept {
  try {
    handler();
  } catch (const std::exception& fault) {
    log_handler_fault(fault);
  }
}

/// An actor that runs on whichever thread has a message for it.
class inline_mailbox {
public:
  /// The actor keeps `handle` until it has handled its last message.
  explicit inline_mailbox(envelope_handler handle);
  inline_mailbox(const inline_mailbox&) = delete;
  inline_mailbox& operator=(const inline_mailbox&) = delete;
  ~inline_mailbox();

  /// True if the actor was idle, and is now the caller's until `leave`. This is delivery with
  /// nothing to allocate or match, which is most of the cost of a message.
  [[nodiscard]] bool try_enter() const noexcept;

  /// Handles the messages that came meanwhile, and lets the actor go.
  void leave() const noexcept;

  void post(envelope message) const;

private:
  class body;
  body* body_;
};

/// An actor that runs only on its own thread, when that calls `run`.
class pinned_mailbox {
public:
  /// `notify` is called, on the sender's thread, when there is something for `run` to do.
  pinned_mailbox(envelope_handler handle, std::function<void()> notify);
  pinned_mailbox(const pinned_mailbox&) = delete;
  pinned_mailbox& operator=(const pinned_mailbox&) = delete;
  ~pinned_mailbox();

  void post(envelope message) const;

  /// Call it once for each call of `notify`.
  void run() const;

  /// Call it from the handler. Those that come later are dropped.
  void quit() const;

private:
  class body;
  body* body_;
};

} // namespace troupe
