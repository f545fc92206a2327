/// The budget of a pool: which thread has which slots, and who waits for one. The resources stay
/// with their owners. A slot counts against the limit until its owner has dropped it.
/// Thread: any.
/// Lifetime: whoever has a slot in use, or waits for one, keeps a handle meanwhile.
#pragma once

#include "actors/core/actor.hpp"
#include "actors/core/answer.hpp"
#include "actors/shared/entry.hpp"
#include "actors/shared/slot_owner.hpp"
#include "actors/shared/waiters.hpp"

#include <array>
#include <variant>

namespace troupe::shared {

/// How to make and destroy a resource.
struct pool_callbacks;

class resource_pool final : public entry {
public:
  /// Mostly its actor.
  static constexpr std::size_t own_bytes = 4096;
  static constexpr std::array wait_bounds{0.001, 0.01, 0.1, 1.0, 10.0};

  using owner = std::shared_ptr<slot_owner>;

  enum class status : std::uint8_t { ok, withdrawn, closed, saturated };
  enum class eviction : std::uint8_t { idle_timeout, evict, shutdown, make_room };

  struct grant {
    status end = status::closed;
    slot_id slot = 0;
    /// The asker must make its resource, or `drop` it.
    bool is_new = false;
  };

  struct evicted {
    std::vector<slot_id> slots{};
    /// Since when the oldest that is left has been idle.
    instant oldest_left = never;
  };

  struct condition {
    std::size_t in_use = 0;
    std::size_t idle = 0;
    std::size_t waiting = 0;
    std::size_t max_size = 0;
    std::map<std::string, std::int64_t> idle_by_thread{};
    /// By `status`, by `eviction`, and by `wait_bounds`.
    std::array<std::uint64_t, 4> acquires{};
    std::array<std::uint64_t, 4> evictions{};
    std::array<std::uint64_t, wait_bounds.size() + 1> waits{};
    double seconds_waited = 0;
  };

  /// The owner will be told when the pool ends, even if it never has a slot.
  struct join {
    owner who;
  };

  /// The owner's resources are gone, whatever their state.
  struct leave {
    owner who;
  };

  struct acquire {
    owner who{};
    wait_mode wait = wait_mode::blocking;
    reply<grant> respond{};
  };

  struct put_back {
    owner who;
    slot_id slot;
  };

  /// The slot has no resource: it was destroyed, or could not be made.
  struct drop {
    owner who;
    slot_id slot;
  };

  /// The owner must destroy and `drop` each slot in the answer.
  struct evict {
    owner who{};
    instant idle_since = never;
    eviction reason = eviction::evict;
    reply<evicted> respond{};
  };

  struct get_condition {
    reply<condition> respond{};
  };

  /// The daemon is shutting down, so no more slots are given.
  struct close {};

  /// Its last handle has gone. Each owner is told.
  struct end {};

  using message = std::variant<join, leave, acquire, withdrawal, put_back, drop, evict,
                               get_condition, close, end>;

  /// `max_size` is at least 1. An `idle_timeout` of zero is none.
  resource_pool(const std::shared_ptr<account>& holdings, std::size_t max_size,
                std::chrono::milliseconds idle_timeout);
  ~resource_pool() override;

  void tell(message&& what);
  [[nodiscard]] condition inspect() const;

  [[nodiscard]] std::size_t max_size() const noexcept { return max_size_; }
  [[nodiscard]] std::chrono::milliseconds idle_timeout() const noexcept { return idle_timeout_; }
  [[nodiscard]] std::shared_ptr<pool_callbacks> callbacks() const;
  void set_callbacks(std::shared_ptr<pool_callbacks> next);

  [[nodiscard]] report describe() const override;
  void shut_down() override;

private:
  class state;

  std::size_t max_size_;
  std::chrono::milliseconds idle_timeout_;
  mutable std::mutex callbacks_mutex_;
  std::shared_ptr<pool_callbacks> callbacks_;
  actor<state, message> actor_;
};

} // namespace troupe::shared
