#include "php_bridge/api/shared/pooled_resources.hpp"

#include "php_bridge/api/shared/locking.hpp"
#include "php_bridge/api/shared/pool_callbacks.hpp"
#include "php_bridge/fibers/housekeeping.hpp"
#include "php_bridge/hooks/clients.hpp"

namespace troupe::php {
namespace {

using shared::resource_pool;

thread_local std::unique_ptr<pooled_resources> this_threads_resources;

} // namespace

lease::lease(pool_ptr pool, resource_pool::owner owner, shared::slot_id slot)
    : pool_{std::move(pool)}, owner_{std::move(owner)}, slot_{slot} {
  context::current()->hold(*this);
}

owned lease::resource() const {
  return owned{*pooled_resources::here().by_pool_.at(pool_->id()).resources.at(slot_).get()};
}

void lease::release() noexcept {
  const auto pool = std::exchange(pool_, nullptr);
  if (!pool || !this_threads_resources || this_threads_resources->owner_ != owner_)
    return;
  if (!this_threads_resources->by_pool_.find(pool->id())->second.resources.contains(slot_))
    return pool->tell(resource_pool::drop{owner_, slot_});
  pool->tell(resource_pool::put_back{owner_, slot_});
  this_threads_resources->watch_idle(pool, deadline_clock::now());
}

void lease::finish() {
  if (has_resource())
    give_up_connection(*resource().get());
  release();
}

bool lease::has_resource() const noexcept {
  return pool_ && this_threads_resources && this_threads_resources->owner_ == owner_ &&
         this_threads_resources->by_pool_.find(pool_->id())->second.resources.contains(slot_);
}

void lease::abandon(bool after_fatal_error) noexcept {
  if (may_outlive_request && !after_fatal_error)
    return;
  // The Fiber still has the resource, and may be resumed, so nobody else can be given it.
  if (!after_fatal_error && has_resource())
    owner_->give({std::exchange(pool_, nullptr)->id(), slot_});
  release();
}

pooled_resources::pooled_resources(worker& home) : coroutine{home} {
  const auto notify = [events = std::weak_ptr{loop::current()}] {
    if (const auto alive = events.lock())
      alive->post([] {
        if (this_threads_resources)
          this_threads_resources->home().make_ready(*this_threads_resources);
      });
  };
  owner_ = std::make_shared<shared::slot_owner>(this_thread_name(), notify);
}

pooled_resources& pooled_resources::here() {
  if (!this_threads_resources)
    this_threads_resources = std::make_unique<pooled_resources>(this_worker());
  return *this_threads_resources;
}

void pooled_resources::after_free() noexcept {
  if (!this_threads_resources || !this_threads_resources->owner_->has_orders() ||
      !EG(current_execute_data) || (EG(flags) & EG_FLAGS_IN_SHUTDOWN) || CG(unclean_shutdown))
    return;
  zend_gc_status collector;
  zend_gc_get_status(&collector);
  if (!collector.active)
    native([] { this_threads_resources->carry_out_orders(); });
}

void pooled_resources::close() noexcept {
  std::ignore = contained([] {
    if (const auto closing = std::move(this_threads_resources)) {
      for (auto& [id, kept] : closing->by_pool_) {
        skip_destroy(*kept.callbacks, kept.resources.size());
        kept.resources.clear();
      }
      closing->leave_pools();
    }
    forget_all_callbacks();
  });
}

void pooled_resources::leave_pools() const {
  for (const auto& [id, kept] : by_pool_)
    if (const auto pool = kept.pool.lock())
      pool->tell(resource_pool::leave{owner_});
}

const resource_pool::owner& pooled_resources::join(const pool_ptr& pool) {
  if (const auto [place, is_new] = by_pool_.try_emplace(pool->id(), home().events()); is_new) {
    place->second.pool = pool;
    place->second.callbacks = pool->callbacks();
    pool->tell(resource_pool::join{owner_});
  }
  return owner_;
}

std::unique_ptr<lease> pooled_resources::lend(const pool_ptr& pool, resource_pool::grant granted) {
  auto taken = std::make_unique<lease>(pool, owner_, granted.slot);
  if (granted.is_new) {
    const auto callbacks = pool->callbacks();
    auto made = make_resource(*callbacks);
    if (taken->is_released())
      raise_in_method(shared_exceptions.stale_handle, "the request that asked for it has ended");
    auto& kept = by_pool_.at(pool->id());
    kept.callbacks = callbacks;
    kept.resources.emplace(granted.slot, std::move(made));
  }
  return taken;
}

std::size_t pooled_resources::evict(const pool_ptr& pool) {
  const auto count = begin_eviction(pool, never, resource_pool::eviction::evict).slots.size();
  carry_out_orders();
  return count;
}

// As orders, the rest outlast a callback that dies.
resource_pool::evicted pooled_resources::begin_eviction(const pool_ptr& pool, instant idle_since,
                                                        resource_pool::eviction reason) {
  answer<resource_pool::evicted> pending;
  pool->tell(resource_pool::evict{owner_, idle_since, reason, pending.ask()});
  for (const auto slot : pending.get().slots)
    owner_->give({pool->id(), slot});
  return std::move(pending.get());
}

void pooled_resources::carry_out_orders() {
  while (owner_->has_orders() && !EG(exception))
    if (const auto next = owner_->take())
      carry_out(*next);
}

// A callback may use pools, so nothing here refers into `by_pool_` while one runs.
void pooled_resources::carry_out(shared::slot_owner::order next) {
  const auto found = by_pool_.find(next.pool);
  if (found == by_pool_.end())
    return;
  auto& kept = found->second;
  if (!next.slot && kept.resources.empty()) {
    by_pool_.erase(found);
    return forget_unused_callbacks();
  }
  if (!next.slot) {
    for (const auto& [slot, resource] : kept.resources)
      owner_->give({next.pool, slot});
    return owner_->give(next);
  }

  auto evicting = kept.resources.extract(*next.slot);
  if (!evicting)
    return;
  // With its resource out of `by_pool_`, the lease drops the slot, however the callback ends.
  const lease last_use{kept.pool.lock(), owner_, *next.slot};
  const auto callbacks = kept.callbacks;
  destroy_resource(*callbacks, std::move(evicting.mapped()));
}

void pooled_resources::watch_idle(const pool_ptr& pool, instant since) {
  auto& kept = by_pool_.find(pool->id())->second;
  if (pool->idle_timeout() == 0ms || since == never || std::exchange(kept.is_expiry_set, true))
    return;
  const std::chrono::duration<double> timeout = pool->idle_timeout();
  kept.expiry.set(deadline_after(timeout - (deadline_clock::now() - since)), [this, &kept] {
    kept.is_expiry_set = false;
    due_to_expire_.push_back(kept.pool);
    home().make_ready(*this);
  });
}

void pooled_resources::resume() {
  for (const auto& due : std::exchange(due_to_expire_, {}))
    if (const auto pool = due.lock())
      watch_idle(pool, begin_eviction(pool, deadline_clock::now() - pool->idle_timeout(),
                                      resource_pool::eviction::idle_timeout)
                           .oldest_left);
  if (!owner_->has_orders())
    return;
  run_housekeeping(home(), [this] { carry_out_orders(); });
  if (owner_->has_orders())
    home().make_ready(*this);
}

} // namespace troupe::php
