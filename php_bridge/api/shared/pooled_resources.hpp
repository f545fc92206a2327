/// The resources that one thread keeps for pools. It destroys those that a pool orders it to: in
/// the next call to a pool, or else on a fiber of their own, as soon as the thread is free.
/// Thread: one PHP thread, inside `native` unless it says otherwise.
/// Lifetime: from its first use to the end of the engine request, which gives all its slots back.
#pragma once

#include "actors/shared/resource_pool.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"

#include <unordered_map>

namespace troupe::php {

using pool_ptr = std::shared_ptr<shared::resource_pool>;

/// The use of one slot. It ends with its owner, or with a request that has left it in a suspended
/// Fiber, or that a fatal error cut off from its objects. Ending it runs no PHP.
class lease final : public held_resource {
public:
  lease(pool_ptr pool, shared::resource_pool::owner owner, shared::slot_id slot);
  ~lease() override { release(); }

  [[nodiscard]] bool is_released() const noexcept { return !pool_; }
  [[nodiscard]] owned resource() const;
  void release() noexcept;

  /// Like `release`, but if the resource is a connection, the next user gets it with no transaction
  /// open and without waiting for this one to end.
  void finish();

  /// A handle owns it, which may be kept past the request on purpose, say in a static property.
  bool may_outlive_request = false;

private:
  [[nodiscard]] bool has_resource() const noexcept;
  void abandon(bool after_fatal_error) noexcept override;

  pool_ptr pool_;
  shared::resource_pool::owner owner_;
  shared::slot_id slot_;
};

/// It is a coroutine only so that its worker resumes it.
class pooled_resources final : private coroutine {
public:
  explicit pooled_resources(worker& home);

  [[nodiscard]] static pooled_resources& here();

  /// Call these outside `native`: when a handle has been freed, and when the engine request ends.
  static void after_free() noexcept;
  static void close() noexcept;

  /// Call it before asking the pool for a slot.
  const shared::resource_pool::owner& join(const pool_ptr& pool);

  /// Runs the factory if the slot is new.
  [[nodiscard]] std::unique_ptr<lease> lend(const pool_ptr& pool,
                                            shared::resource_pool::grant granted);

  std::size_t evict(const pool_ptr& pool);

  /// Does nothing while an exception is pending.
  void carry_out_orders();

private:
  friend class lease;

  struct pool_resources {
    explicit pool_resources(loop& events) : expiry{events} {}

    std::weak_ptr<shared::resource_pool> pool;
    /// The last that it saw, for when the pool has ended.
    std::shared_ptr<shared::pool_callbacks> callbacks;
    std::unordered_map<shared::slot_id, owned> resources;
    timer expiry;
    bool is_expiry_set = false;
  };

  void resume() override;
  void leave_pools() const;
  void carry_out(shared::slot_owner::order next);
  void watch_idle(const pool_ptr& pool, instant since);
  shared::resource_pool::evicted begin_eviction(const pool_ptr& pool, instant idle_since,
                                                shared::resource_pool::eviction reason);

  shared::resource_pool::owner owner_;
  std::unordered_map<shared::entry_id, pool_resources> by_pool_;
  std::vector<std::weak_ptr<shared::resource_pool>> due_to_expire_;
  on_fault<std::function<void()>> guard_{[this] { leave_pools(); }};
};

} // namespace troupe::php
