/// The two ends of one question to an actor: the asker keeps the `answer`, and sends the `reply`.
/// Thread: an answer stays on the asker's thread; a reply may be given on any.
/// Lifetime: either end may go first. A reply that is dropped answers with `T{}`, so that nobody
/// waits for ever.
#pragma once

#include "actors/core/loop.hpp"

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <thread>
#include <utility>

namespace troupe {

/// Told, on its own thread, that what it waits for may have happened.
class listener {
public:
  virtual void wake() noexcept = 0;

protected:
  ~listener() = default;
};

/// Only an answer that somebody already waits for costs a message.
class answer_slot {
public:
  [[nodiscard]] bool ready() const noexcept { return state_ == state::given; }
  void watch(listener* waiter);
  void unwatch() noexcept { waiter_ = nullptr; }
  void block();

  /// True if the asker has to be woken, with `notify`.
  [[nodiscard]] bool give() noexcept { return state_.exchange(state::given) == state::watched; }
  static void notify(std::shared_ptr<answer_slot> slot);

  std::string failure;
  std::atomic<bool> is_given_up = false;

private:
  enum class state : std::uint8_t { open, watched, given };

  std::atomic<state> state_ = state::open;
  listener* waiter_ = nullptr;
  std::shared_ptr<loop> home_;
};

template <class T>
struct filled_slot : answer_slot {
  T content{};
};

template <class T>
class reply {
public:
  reply() = default;
  explicit reply(std::shared_ptr<filled_slot<T>> slot) noexcept : slot_{std::move(slot)} {}
  reply(reply&&) noexcept = default;
  reply& operator=(reply&& other) noexcept {
    slot_.swap(other.slot_);
    return *this;
  }
  ~reply() { give(); }

  /// Only the first call counts.
  void operator()(T content) {
    if (slot_)
      slot_->content = std::move(content);
    give();
  }

  /// In place of an answer, from an actor that could not find one out.
  void fail(std::string why) {
    if (slot_)
      slot_->failure = std::move(why);
    give();
  }

  /// Names the question, for a message that withdraws it.
  [[nodiscard]] const void* ticket() const noexcept { return slot_.get(); }

  /// Null if nobody asks.
  [[nodiscard]] std::shared_ptr<const answer_slot> slot() const noexcept { return slot_; }

private:
  void give() {
    if (auto slot = std::move(slot_); slot && slot->give())
      answer_slot::notify(std::move(slot));
  }

  std::shared_ptr<filled_slot<T>> slot_;
};

template <class T>
class answer {
public:
  answer() = default;
  answer(const answer&) = delete;
  answer& operator=(const answer&) = delete;
  ~answer() { slot_->unwatch(); }

  /// Call it once.
  [[nodiscard]] reply<T> ask() const noexcept { return reply<T>{slot_}; }

  [[nodiscard]] const void* ticket() const noexcept { return slot_.get(); }

  /// The ticket, for a withdrawal. A question that is between two servers then finds the mark.
  [[nodiscard]] const void* give_up() noexcept {
    slot_->is_given_up = true;
    return ticket();
  }

  [[nodiscard]] bool ready() const noexcept { return slot_->ready(); }

  /// Once it is ready: what was given to `fail`, or else nothing.
  [[nodiscard]] const std::string& failure() const noexcept { return slot_->failure; }

  /// `waiter` is woken when the reply comes, unless it is here already.
  void watch(listener& waiter) { slot_->watch(&waiter); }
  void unwatch() noexcept { slot_->unwatch(); }

  /// Holds the thread until the reply comes, and lets no other fiber run meanwhile. So use it
  /// when the answer is ready, or when the actor gives it at once.
  [[nodiscard]] T& get() {
    if (!ready())
      slot_->block();
    return slot_->content;
  }

  /// `get`, on another thread, once the asker's has faulted.
  [[nodiscard]] T& get_for_lost_thread() {
    while (!ready())
      std::this_thread::sleep_for(1ms);
    return slot_->content;
  }

private:
  std::shared_ptr<filled_slot<T>> slot_ = std::make_shared<filled_slot<T>>();
};

} // namespace troupe
