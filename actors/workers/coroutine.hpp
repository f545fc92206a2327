/// One flow of control on a worker: a request, a task, or the script that started the worker.
/// It has the one way to wait that sleeps, promises and Shared types all use. A coroutine on a
/// fiber suspends; this base class, which has none, runs its worker's loop until the wait ends.
/// Thread: its worker's.
/// Lifetime: its end cancels the promises that it still holds.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/core/hooked_list.hpp"
#include "actors/core/loop.hpp"
#include "actors/workers/activity.hpp"
#include "actors/workers/time_budget.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

namespace troupe {

class worker;

/// Why a coroutine must stop, the weakest first.
enum class interruption : std::uint8_t {
  none,
  /// Nobody wants this task's result any more.
  cancelled,
  time_limit,
  /// The worker has retired, and its drain time is up.
  shutdown,
};

enum class wait_end : std::uint8_t { ready, timed_out, interrupted };

struct alive_tag;
struct ready_tag;

/// Work that a coroutine has started on another thread, and that must not go on without it.
class child_work : public list_hook<child_work> {
public:
  /// It has been unlinked, and may destroy itself.
  virtual void parent_ended() = 0;

  /// See `coroutine::mark_replaced`.
  virtual void parent_replaced() = 0;

protected:
  ~child_work() = default;
};

/// While it lives, it can say whom a coroutine waits for.
class blocked_by {
public:
  blocked_by(const blocked_by&) = delete;
  blocked_by& operator=(const blocked_by&) = delete;
  [[nodiscard]] virtual holder_list holders() const = 0;

protected:
  blocked_by() = default;
  ~blocked_by() = default;
};

class coroutine : public listener, public list_hook<alive_tag>, public list_hook<ready_tag> {
public:
  explicit coroutine(worker& home);
  coroutine(const coroutine&) = delete;
  coroutine& operator=(const coroutine&) = delete;
  virtual ~coroutine();

  [[nodiscard]] worker& home() const noexcept { return home_; }

  [[nodiscard]] hooked_list<child_work, child_work>& children() noexcept { return children_; }

  [[nodiscard]] instant began() const noexcept { return began_; }

  /// Whatever makes `ready` true must call `wake`. An interruption ends the wait, and stays
  /// pending until it is taken.
  template <class Predicate>
  wait_end wait(Predicate ready, instant deadline = never) {
    bool expired = false;
    timer limit{loop_};
    limit.set(deadline, [&] {
      expired = true;
      wake();
    });
    while (!ready()) {
      if (is_interrupted())
        return wait_end::interrupted;
      if (expired)
        return wait_end::timed_out;
      pause();
    }
    return wait_end::ready;
  }

  /// A wait that `max_execution_time` counts: one in a function of Troupe's own.
  template <class Predicate>
  wait_end wait_on_budget(Predicate ready, instant deadline = never) {
    budget_.set_waiting(true);
    const auto end = wait(ready, deadline);
    budget_.set_waiting(false);
    return end;
  }

  /// A wait that only another request or task can end. Shutdown closes the channels once all
  /// requests are in one.
  template <class Predicate>
  wait_end wait_for_peer(Predicate ready, instant deadline) {
    count_peer_wait(1);
    const auto end = wait_on_budget(ready, deadline);
    count_peer_wait(-1);
    return end;
  }

  /// Waits for an actor's answer. If the wait ends first, `withdraw` tells the actor, which then
  /// answers at once. So the actor decides every race, and nothing that it hands over is lost.
  template <class T>
  T& await(answer<T>& pending, instant deadline, auto withdraw) {
    if (wait_for(pending, deadline) != wait_end::ready)
      withdraw();
    return pending.get();
  }

  /// Waits for an answer that comes within a bounded time, and must not be missed. An interruption
  /// stays pending meanwhile.
  template <class T>
  void wait_uninterrupted(answer<T>& pending) {
    pending.watch(*this);
    while (!pending.ready())
      pause();
    pending.unwatch();
  }

  template <class T>
  wait_end wait_for(answer<T>& pending, instant deadline) {
    return wait_for(pending, deadline, [] { return false; });
  }

  /// It also ends, as `ready`, once `is_needless` is true.
  template <class T>
  wait_end wait_for(answer<T>& pending, instant deadline, auto is_needless) {
    const auto ready = [&] { return pending.ready() || is_needless(); };
    if (!ready() && is_alone())
      loop_.spin_for(ready);
    if (ready())
      return wait_end::ready;
    pending.watch(*this);
    const auto end = wait_for_peer(ready, deadline);
    pending.unwatch();
    return end;
  }

  /// For an answer that is probably on its way, and so is no wait for a peer.
  template <class T>
  void wait_briefly(answer<T>& pending, instant deadline) {
    pending.watch(*this);
    wait_on_budget([&] { return pending.ready(); }, std::min(deadline, deadline_after(250ms)));
    pending.unwatch();
  }

  wait_end sleep_until(instant deadline) {
    return wait([] { return false; }, deadline);
  }

  void wake() noexcept override {}

  void interrupt(interruption reason) noexcept;
  [[nodiscard]] bool is_interrupted() const noexcept { return pending_ != interruption::none; }

  /// For the end of a wait.
  interruption take_interruption() noexcept;

  /// For a coroutine that is computing. It is `none` for a moment after `shield`.
  interruption take_interruption_if_due();

  /// The coroutine was just handed an item that exists nowhere else. An interruption then holds
  /// off briefly, or until the next wait, so that it cannot strike before the item is used.
  void shield() noexcept { shielded_ = true; }

  /// The worker whose boot started it has been replaced, and the replacement has started its like.
  /// This passes on to its tasks.
  void mark_replaced();
  [[nodiscard]] virtual bool stems_from_boot() noexcept { return false; }

  /// Notes a receive. The first channel that a coroutine receives from is the one that it consumes.
  void note_receive(std::uint64_t channel) noexcept {
    consumed_channel_ = consumed_channel_ == 0 ? channel : consumed_channel_;
  }
  [[nodiscard]] bool consumes_channel() const noexcept { return consumed_channel_ != 0; }
  [[nodiscard]] bool is_replaced_on(std::uint64_t channel) const noexcept {
    return is_replaced_ && consumed_channel_ == channel;
  }

  /// Starts a new `time_budget`. Zero or less is no limit.
  void limit_time(std::chrono::seconds limit);

  /// A limit by the clock, beside that.
  void set_deadline(instant when);
  [[nodiscard]] bool is_past_deadline() const noexcept {
    return deadline_clock::now() >= deadline_;
  }

  /// It has become a socket's handler, so it has no time limit, and is never slow.
  void make_lasting() {
    is_lasting_ = true;
    deadline_ = never;
    limit_time(0s);
  }
  [[nodiscard]] bool is_lasting() const noexcept { return is_lasting_; }

  /// Ends both limits, and leaves it just this long.
  void allow_only(deadline_clock::duration span);

  /// Nothing if it only serves others, as a worker's script does. It must not run PHP.
  [[nodiscard]] virtual std::optional<activity> describe() { return std::nullopt; }

  /// Null unless it is in a `waiting_on`.
  const blocked_by* blocker = nullptr;

protected:
  /// Gives up the thread until a `wake`. It may return sooner.
  virtual void pause();

  /// The thread's processor time is this coroutine's while it runs.
  void set_running(bool is_running) noexcept;

  /// Goes on from `pause`, after `worker::make_ready`. It may destroy the coroutine.
  virtual void resume() {}

  [[nodiscard]] virtual bool is_request() { return false; }

  /// Whether it is a request or a task, of either kind.
  [[nodiscard]] virtual bool is_work() { return false; }

  /// Which request it is, and where in its code, for the slow log. It must not run PHP.
  [[nodiscard]] virtual std::string describe_position() { return {}; }

  /// The daemon has begun to shut down.
  virtual void on_shutdown() {}

  /// Its worker has retired, and half of the drain time is gone.
  virtual void on_deadline_near() {}

private:
  friend class worker;

  /// Whether its thread has nothing else to do.
  [[nodiscard]] bool is_alone() const noexcept;
  void count_peer_wait(int change) noexcept;
  void check_time();
  void publish_limits() noexcept;

  worker& home_;
  loop& loop_;
  interruption pending_ = interruption::none;
  instant began_{};
  bool is_lasting_ = false;
  bool was_slow_ = false;
  bool was_long_running_ = false;
  bool is_replaced_ = false;
  std::uint64_t consumed_channel_ = 0;
  bool shielded_ = false;
  instant shielded_until_{};
  time_budget budget_;
  instant deadline_ = never;
  instant next_time_check_ = never;
  timer time_check_{loop_};
  hooked_list<child_work, child_work> children_;
};

/// For the scope of a wait. `list` gives a `holder_list`, if anybody asks.
template <class List>
class waiting_on final : private blocked_by {
public:
  waiting_on(coroutine& waiter, List list) noexcept
      : waiter_{waiter}, outer_{waiter.blocker}, list_{std::move(list)} {
    waiter.blocker = this;
  }
  waiting_on(const waiting_on&) = delete;
  waiting_on& operator=(const waiting_on&) = delete;
  ~waiting_on() { waiter_.blocker = outer_; }

private:
  [[nodiscard]] holder_list holders() const override { return list_(); }

  coroutine& waiter_;
  const blocked_by* outer_;
  List list_;
};

} // namespace troupe
