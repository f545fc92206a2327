/// The tasks that one thread has dispatched and not yet collected, by id, and the rules for
/// awaiting them. Each belongs to a coroutine, whose end cancels it.
/// Thread: its worker's.
#pragma once

#include "actors/core/on_fault.hpp"
#include "actors/tasks/task.hpp"
#include "actors/workers/coroutine.hpp"

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace troupe {

using promise_id = std::int64_t;

enum class await_rule : std::uint8_t {
  /// Takes the outcomes in order. The first that is no result cancels the rest.
  all,
  /// Takes the first to settle. The rest stay.
  race,
  /// Takes outcomes as they settle, up to the first result. The rest stay.
  any,
};

struct settled_promise {
  promise_id id;
  task_outcome outcome;
};

struct await_report {
  /// An id that is not held, or is being awaited. Then nothing has changed.
  std::optional<promise_id> unknown{};
  wait_end end = wait_end::ready;
  /// In the order taken, so the last one ended the wait.
  std::vector<settled_promise> taken{};
  std::vector<promise_id> cancelled{};
};

class promises {
public:
  [[nodiscard]] static promises& of_this_thread();

  /// Nothing if the pool is full.
  std::optional<promise_id> dispatch(coroutine& owner, std::unique_ptr<task_call> call);

  /// The memory that the coroutine's uncollected promises hold.
  [[nodiscard]] static std::size_t bytes_held_by(coroutine& owner) noexcept;

  /// An id that is listed twice counts once. A timeout cancels all that have not been taken.
  await_report await(coroutine& waiter, std::span<const promise_id> ids, await_rule rule,
                     instant deadline);

  /// It then settles as cancelled. One that has started runs on.
  void withdraw_if_queued(promise_id id);

  /// Waits until the coroutine's tasks have ended by themselves, or it is interrupted.
  static void outlive_those_of(coroutine& owner);

private:
  struct promise final : child_work {
    void parent_ended() override;
    void parent_replaced() override { work->mark_replaced(); }

    promise_id id = 0;
    std::shared_ptr<task> work;
    answer<task_outcome> outcome;
    bool from_boot = false;
    /// Set while it is awaited.
    coroutine* waiter = nullptr;
  };
  using promise_list = std::vector<promise*>;

  std::optional<promise_id> claim(coroutine& waiter, std::span<const promise_id> ids,
                                  promise_list& claimed);
  void take_in_order(coroutine& waiter, promise_list& open, instant deadline, await_report& report);
  void take_as_settled(coroutine& waiter, promise_list& open, await_rule rule, instant deadline,
                       await_report& report);
  bool take(promise*& settled, await_report& report);
  void cancel(promise& unwanted);
  void abandon_all();

  std::unordered_map<promise_id, promise> held_;
  promise_id last_id_ = 0;
  on_fault<std::function<void()>> guard_{[this] { abandon_all(); }};
};

} // namespace troupe
