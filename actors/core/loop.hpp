/// A thread's event loop: its pinned actor, its timers and Asio all wake this one wait.
/// Nothing that it calls may run PHP or switch fibers, so PHP may run it from anywhere.
/// Thread: `post` and `post_urgent` on any; the rest on the thread that it belongs to.
/// Lifetime: shared with whoever may post to it. Once its thread has ended, messages are dropped.
#pragma once

#include "actors/core/clock.hpp"
#include "actors/core/mailbox.hpp"
#include "actors/core/spin.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace boost::asio {
class io_context;
}

namespace troupe {

class loop {
public:
  using timer_key = std::pair<instant, std::uint64_t>;

  loop();
  ~loop();

  /// The calling thread's loop: the one that it was given, or else a new one.
  static const std::shared_ptr<loop>& current();

  /// Makes `home` the calling thread's loop, until that thread ends.
  static void make_current(std::shared_ptr<loop> home);

  [[nodiscard]] bool is_current() const noexcept;

  /// Runs `handler` on the loop's thread.
  template <class Handler>
  void post(Handler handler) const {
    mailbox_.post(
        std::shared_ptr<callback>{std::make_shared<callback_to<Handler>>(std::move(handler))});
  }

  /// Asks the thread to poll until it has read the message.
  template <class Handler>
  void post_urgent(Handler handler) {
    ++urgent_messages_;
    post([this, handler = std::move(handler)]() mutable {
      --urgent_messages_;
      handler();
    });
    request_poll();
  }

  /// `request_poll` asks a thread that is computing to `poll` soon. It is called on any thread.
  void on_poll_request(std::function<void()> request_poll);

  timer_key at(instant when, std::function<void()> action);

  /// Does nothing if the timer has fired.
  void cancel(const timer_key& key) { timers_.erase(key); }

  /// Handles what is due, without waiting. Returns whether there was anything.
  bool poll();

  /// Like `poll`, but sleeps until there is something.
  void run_once();

  /// Watches for `done` or a message for a moment, which is cheaper than sleeping if another
  /// thread is about to bring one. It is skipped more and more while it does not pay off.
  void spin_for(auto done) noexcept {
    if (spins_to_skip_ > 0) {
      --spins_to_skip_;
      return;
    }
    const bool came =
        spin_until([&] { return done() || is_notified_.load(std::memory_order_relaxed); }, 50us);
    spins_missed_ = came ? 0 : std::min(spins_missed_ + 1, 8U);
    spins_to_skip_ = (1U << spins_missed_) / 4;
  }

  /// The next `run_once` spins for a moment before it sleeps.
  void expect_message() noexcept { expecting_ = true; }

  class wake_ups;

private:
  /// A loop's one type of message. Unlike `std::function`, it may own what cannot be copied.
  class callback {
  public:
    virtual void run() = 0;

  protected:
    ~callback() = default;
  };

  template <class Handler>
  struct callback_to final : callback {
    explicit callback_to(Handler&& given) : handler{std::move(given)} {}
    void run() override { handler(); }

    Handler handler;
  };

  struct binding;
  struct reactor;

  static binding& this_thread();
  void notify();
  void request_poll();
  bool fire_timers();
  void sleep();
  void close();

  std::shared_ptr<reactor> reactor_;
  std::atomic<bool> is_notified_ = false;
  std::atomic<bool> asleep_ = false;
  std::atomic<std::size_t> urgent_messages_ = 0;
  std::mutex poll_request_mutex_;
  std::function<void()> request_poll_;
  pinned_mailbox mailbox_{handler_for<callback>([](callback&& sent) { sent.run(); }),
                          [this] { notify(); }};
  std::map<timer_key, std::function<void()>> timers_;
  std::uint64_t timers_made_ = 0;
  bool expecting_ = false;
  unsigned spins_missed_ = 0;
  unsigned spins_to_skip_ = 0;
};

/// Wake-ups that a sender puts off until it has sent a whole batch. A thread that is woken at once
/// takes the sender's CPU, handles the one message, and has to be woken again for the next.
/// Thread: the sender's.
class loop::wake_ups {
public:
  /// The loops that `send` writes to sleep on, until `give`, or until it waits itself.
  void gather(const std::function<void()>& send);
  void give();

  [[nodiscard]] bool is_empty() const noexcept { return pending_.empty(); }

private:
  friend loop;

  std::vector<std::shared_ptr<reactor>> pending_;
};

/// A timer that ends with its owner.
class timer {
public:
  explicit timer(loop& home) noexcept : home_{home} {}
  timer(const timer&) = delete;
  timer& operator=(const timer&) = delete;
  ~timer() { cancel(); }

  /// Replaces what was set before.
  void set(instant when, std::function<void()> action) {
    cancel();
    if (when != never)
      key_ = home_.at(when, std::move(action));
  }

  void cancel() {
    if (key_)
      home_.cancel(*std::exchange(key_, std::nullopt));
  }

private:
  loop& home_;
  std::optional<loop::timer_key> key_;
};

} // namespace troupe
