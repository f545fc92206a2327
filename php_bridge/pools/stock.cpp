#include "php_bridge/pools/stock.hpp"

#include "php_bridge/api/locking.hpp"
#include "php_bridge/hooks/clients.hpp"
#include "php_bridge/pools/recipe.hpp"
#include "php_bridge/roles/chore.hpp"

namespace troupe::php {
namespace {

using shared::resource_pool;

thread_local std::unique_ptr<stock> this_stock;

} // namespace

lease::lease(pool_ptr pool, resource_pool::keeper keeper, shared::slot_id slot)
    : pool_{std::move(pool)}, keeper_{std::move(keeper)}, slot_{slot} {
  context::current()->hold(*this);
}

owned lease::resource() const {
  return owned{*stock::here().shelves_.at(pool_->id()).resources.at(slot_).get()};
}

void lease::release() noexcept {
  const auto pool = std::exchange(pool_, nullptr);
  if (!pool || !this_stock || this_stock->keeper_ != keeper_)
    return;
  if (!this_stock->shelves_.find(pool->id())->second.resources.contains(slot_))
    return pool->tell(resource_pool::drop{keeper_, slot_});
  pool->tell(resource_pool::put_back{keeper_, slot_});
  this_stock->watch_idle(pool, deadline_clock::now());
}

void lease::finish() {
  if (has_resource())
    give_up_connection(*resource().get());
  release();
}

bool lease::has_resource() const noexcept {
  return pool_ && this_stock && this_stock->keeper_ == keeper_ &&
         this_stock->shelves_.find(pool_->id())->second.resources.contains(slot_);
}

void lease::abandon(bool after_fatal_error) noexcept {
  if (may_outlive_request && !after_fatal_error)
    return;
  // The Fiber still has the resource, and may be resumed, so nobody else can be given it.
  if (!after_fatal_error && has_resource())
    keeper_->give({std::exchange(pool_, nullptr)->id(), slot_});
  release();
}

stock::stock(worker& home) : strand{home} {
  const auto ring = [events = std::weak_ptr{loop::current()}] {
    if (const auto alive = events.lock())
      alive->post([] {
        if (this_stock)
          this_stock->home().make_ready(*this_stock);
      });
  };
  keeper_ = std::make_shared<shared::slot_keeper>(this_thread_name(), ring);
}

stock& stock::here() {
  if (!this_stock)
    this_stock = std::make_unique<stock>(this_worker());
  return *this_stock;
}

void stock::after_free() noexcept {
  if (!this_stock || !this_stock->keeper_->has_orders() || !EG(current_execute_data) ||
      (EG(flags) & EG_FLAGS_IN_SHUTDOWN) || CG(unclean_shutdown))
    return;
  zend_gc_status collector;
  zend_gc_get_status(&collector);
  if (!collector.active)
    native([] { this_stock->carry_out_orders(); });
}

void stock::close() noexcept {
  std::ignore = contained([] {
    if (const auto closing = std::move(this_stock))
      for (auto& [id, kept] : closing->shelves_) {
        skip_destroy(*kept.recipe, kept.resources.size());
        kept.resources.clear();
        if (const auto pool = kept.pool.lock())
          pool->tell(resource_pool::leave{closing->keeper_});
      }
    forget_all_callbacks();
  });
}

const resource_pool::keeper& stock::join(const pool_ptr& pool) {
  if (const auto [place, is_new] = shelves_.try_emplace(pool->id(), home().events()); is_new) {
    place->second.pool = pool;
    place->second.recipe = pool->recipe();
    pool->tell(resource_pool::join{keeper_});
  }
  return keeper_;
}

std::unique_ptr<lease> stock::lend(const pool_ptr& pool, resource_pool::grant granted) {
  auto taken = std::make_unique<lease>(pool, keeper_, granted.slot);
  if (granted.is_new) {
    const auto recipe = pool->recipe();
    auto made = make_resource(*recipe);
    if (taken->is_released())
      raise_in_method(shared_exceptions.stale_handle, "the request that asked for it has ended");
    auto& kept = shelves_.at(pool->id());
    kept.recipe = recipe;
    kept.resources.emplace(granted.slot, std::move(made));
  }
  return taken;
}

std::size_t stock::evict(const pool_ptr& pool) {
  const auto count = condemn(pool, never, resource_pool::eviction::evict).slots.size();
  carry_out_orders();
  return count;
}

// As orders, the rest outlast a callback that dies.
resource_pool::evicted stock::condemn(const pool_ptr& pool, instant idle_since,
                                      resource_pool::eviction reason) {
  answer<resource_pool::evicted> pending;
  pool->tell(resource_pool::evict{keeper_, idle_since, reason, pending.ask()});
  for (const auto slot : pending.get().slots)
    keeper_->give({pool->id(), slot});
  return std::move(pending.get());
}

void stock::carry_out_orders() {
  while (keeper_->has_orders() && !EG(exception))
    if (const auto next = keeper_->take())
      carry_out(*next);
}

// A callback may use pools, so nothing here refers to a shelf while one runs.
void stock::carry_out(shared::slot_keeper::order next) {
  const auto found = shelves_.find(next.pool);
  if (found == shelves_.end())
    return;
  auto& kept = found->second;
  if (!next.slot && kept.resources.empty()) {
    shelves_.erase(found);
    return forget_unused_callbacks();
  }
  if (!next.slot) {
    for (const auto& [slot, resource] : kept.resources)
      keeper_->give({next.pool, slot});
    return keeper_->give(next);
  }

  auto condemned = kept.resources.extract(*next.slot);
  if (!condemned)
    return;
  // With its resource off the shelf, the lease drops the slot, however the callback ends.
  const lease last_use{kept.pool.lock(), keeper_, *next.slot};
  const auto recipe = kept.recipe;
  destroy_resource(*recipe, std::move(condemned.mapped()));
}

void stock::watch_idle(const pool_ptr& pool, instant since) {
  auto& kept = shelves_.find(pool->id())->second;
  if (pool->idle_timeout() == 0ms || since == never || std::exchange(kept.is_expiry_set, true))
    return;
  const std::chrono::duration<double> timeout = pool->idle_timeout();
  kept.expiry.set(deadline_after(timeout - (deadline_clock::now() - since)), [this, &kept] {
    kept.is_expiry_set = false;
    due_to_expire_.push_back(kept.pool);
    home().make_ready(*this);
  });
}

void stock::resume() {
  for (const auto& due : std::exchange(due_to_expire_, {}))
    if (const auto pool = due.lock())
      watch_idle(pool, condemn(pool, deadline_clock::now() - pool->idle_timeout(),
                               resource_pool::eviction::idle_timeout)
                           .oldest_left);
  if (!keeper_->has_orders())
    return;
  run_chore(home(), [this] { carry_out_orders(); });
  if (keeper_->has_orders())
    home().make_ready(*this);
}

} // namespace troupe::php
