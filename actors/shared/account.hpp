/// What entries hold: an `account` for each, in one `shared_totals` that keeps the process's
/// limits.
/// Lifetime: an entry shares its account with its actor, which may outlive it by a message. The
/// account's end gives back all that is still on it.
#pragma once

#include "actors/core/value.hpp"
#include "actors/shared/reference_graph.hpp"
#include "actors/shared/wait_graph.hpp"
#include "config/settings.hpp"

#include <atomic>
#include <memory>
#include <optional>
#include <span>

namespace troupe::shared {

/// A total with a limit.
/// Thread: any.
class quota {
public:
  explicit quota(std::size_t limit) noexcept : limit_{limit} {}

  [[nodiscard]] bool try_take(std::size_t amount) noexcept;
  /// For what another server hands over, which must not be lost to a lower limit.
  void take_anyway(std::size_t amount) noexcept { used_ += amount; }
  void give_back(std::size_t amount) noexcept { used_ -= amount; }

  [[nodiscard]] std::size_t used() const noexcept { return used_; }
  [[nodiscard]] std::size_t limit() const noexcept { return limit_; }

private:
  std::size_t limit_;
  std::atomic<std::size_t> used_ = 0;
};

/// Thread: any.
struct shared_totals {
  explicit shared_totals(const shared_settings& config);

  quota entries;
  quota bytes;
  reference_graph graph;
  std::atomic<entry_id> next_id;
  wait_graph waits;
  bool logs_deadlocks;
  std::atomic<std::uint64_t> deadlocks = 0;
  std::atomic<std::uint64_t> channel_items_lost = 0;
  std::atomic<std::uint64_t> destroys_skipped_at_end = 0;
  std::atomic<std::uint64_t> destroys_skipped_elsewhere = 0;
};

/// What `stored` counts for, against `shared.max_bytes`.
[[nodiscard]] std::size_t footprint(const value& stored) noexcept;

[[nodiscard]] refusal out_of_bytes(std::size_t limit);

/// Thread: `id` and `bytes` on any; the rest in the entry's actor.
class account {
public:
  /// `own_bytes` is what the entry takes while it is empty.
  static or_refusal<std::shared_ptr<account>> open(const std::shared_ptr<shared_totals>& totals,
                                                   std::size_t own_bytes);
  /// For the twin of another server's entry. No limit refuses it.
  static std::shared_ptr<account> open_twin(const std::shared_ptr<shared_totals>& totals,
                                            std::size_t own_bytes, entry_id id);
  account(const account&) = delete;
  account& operator=(const account&) = delete;
  ~account();

  [[nodiscard]] shared_totals& totals() const noexcept { return *totals_; }
  [[nodiscard]] entry_id id() const noexcept { return id_; }
  [[nodiscard]] std::size_t bytes() const noexcept {
    return bytes_.load(std::memory_order_relaxed);
  }

  /// Call it before keeping values. It takes all of them or none. `extra_bytes` is for what is kept
  /// beside them, such as a key.
  [[nodiscard]] std::optional<refusal> take_in(std::span<const value> values,
                                               std::size_t extra_bytes = 0);

  /// The same for values that another server has accepted already.
  void take_over(std::span<const value> values, std::size_t extra_bytes = 0);

  /// Call it for values that were taken in, before anybody else can have them.
  void let_go(std::span<const value> values, std::size_t extra_bytes = 0);

  /// Both in one step, which needs room only for the growth.
  [[nodiscard]] std::optional<refusal> replace(const value& before, const value& after);

  /// The entry's contents are in another server. Any thread may read it.
  std::atomic<bool> is_away = false;

private:
  account(std::shared_ptr<shared_totals> totals, std::size_t own_bytes, entry_id id) noexcept;

  std::shared_ptr<shared_totals> totals_;
  entry_id id_;
  std::atomic<std::size_t> bytes_;
  std::size_t references_ = 0;
};

} // namespace troupe::shared
