/// The two kinds of CAF actor that Troupe has. No other file names CAF, whose headers are slow to
/// compile and whose API differs between versions.
/// Thread: `post` on any.
#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <utility>

namespace troupe {

/// A message, bound to its handler.
class letter {
public:
  letter() = default;
  letter(const letter&) = delete;
  letter& operator=(const letter&) = delete;
  virtual ~letter() = default;

  virtual void deliver() = 0;
};

template <class Handler>
std::shared_ptr<letter> make_letter(Handler handler) {
  struct bound final : letter {
    explicit bound(Handler&& given) : handler{std::move(given)} {}
    void deliver() override { handler(); }
    Handler handler;
  };
  return std::make_shared<bound>(std::move(handler));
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
class roaming_mailbox {
public:
  /// The actor keeps `state` until it has handled its last letter.
  explicit roaming_mailbox(std::shared_ptr<void> state);
  roaming_mailbox(const roaming_mailbox&) = delete;
  roaming_mailbox& operator=(const roaming_mailbox&) = delete;
  ~roaming_mailbox();

  /// True if the actor was idle, and is now the caller's until `leave`. This is delivery with
  /// nothing to allocate or match, which is most of the cost of a message.
  [[nodiscard]] bool try_enter() const noexcept;

  /// Handles the letters that came meanwhile, and lets the actor go.
  void leave() const noexcept;

  void post(std::shared_ptr<letter> message) const;

private:
  class body;
  body* body_;
};

/// An actor that runs only on its own thread, when that calls `run`.
class pinned_mailbox {
public:
  /// `ring` is called, on the sender's thread, when there is something for `run` to do.
  explicit pinned_mailbox(std::function<void()> ring);
  pinned_mailbox(const pinned_mailbox&) = delete;
  pinned_mailbox& operator=(const pinned_mailbox&) = delete;
  ~pinned_mailbox();

  void post(std::shared_ptr<letter> message) const;

  /// Call it once for each ring.
  void run() const;

  /// Call it from a letter. Those that come later are dropped.
  void quit() const;

private:
  class body;
  body* body_;
};

} // namespace troupe
