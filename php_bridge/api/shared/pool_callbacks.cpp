#include "php_bridge/api/shared/pool_callbacks.hpp"

#include "actors/code/pool_callbacks.hpp"
#include "php_bridge/api/shared/locking.hpp"
#include "php_bridge/transfer/closure_code.hpp"
#include "php_bridge/transfer/code_import.hpp"
#include "php_bridge/transfer/units.hpp"
#include "php_bridge/transfer/values.hpp"

#include <zend_closures.h>

#include <list>

namespace troupe {
namespace php {

struct original_callbacks {
  std::weak_ptr<shared::pool_callbacks> callbacks;
  owned factory;
  owned destroy;
};

/// An engine request that has made pools.
struct callback_owner {
  std::list<original_callbacks> originals;
};

} // namespace php

struct callback_origin {
  std::shared_ptr<const php::manifest> declarations;
  /// Other threads only compare it, and see whether it has expired.
  std::weak_ptr<php::callback_owner> owner;
  php::original_callbacks* originals = nullptr;
};

namespace php {
namespace {

using shared::pool_callbacks;

thread_local std::shared_ptr<callback_owner> this_owner;

bool is_own(const pool_callbacks& callbacks) noexcept {
  return this_owner && callbacks.origin && !callbacks.origin->owner.owner_before(this_owner) &&
         !this_owner.owner_before(callbacks.origin->owner);
}

packed_callback pack(const zval& callable, const owned& closure) {
  try {
    return pack_closure(Z_OBJ_P(closure.get()), statics::copied);
  } catch (closure_refusal& refused) {
    if (value named; !encode(callable, named))
      return named;
    if (constexpr std::string_view prefix = "oxphp_async(): "; refused.message.starts_with(prefix))
      refused.message.erase(0, prefix.size());
    return std::move(refused);
  }
}

/// Then it is known by its address.
bool is_preloaded(const packed_closure& closure) noexcept {
  return !closure.what || (!closure.what->code && closure.what->function_key.empty());
}

/// A request worker has the application's code already, and an async thread is given it.
owned unpack(const pool_callbacks& callbacks, const packed_callback& packed) {
  std::string cause = "this thread holds other versions of its code";
  const auto* closure = std::get_if<packed_closure>(&packed);
  const auto* declarations = callbacks.origin ? callbacks.origin->declarations.get() : nullptr;
  try {
    if (const auto* refused = std::get_if<closure_refusal>(&packed)) {
      cause = refused->message;
    } else if (closure && !callbacks.origin && is_preloaded(*closure)) {
      cause = "its code was preloaded before a reload";
    } else if (this_worker().kind() != role::async || !declarations ||
               import_code(*declarations) == code_import::done) {
      return closure ? unpack_closure(*closure) : decode(std::get<value>(packed));
    }
  } catch (code_clash& clash) {
    cause = std::move(clash.cause);
  }
  if (is_orphaned(callbacks))
    raise(shared_exceptions.closed,
          "The pool's creator has ended, and its callback cannot run on this thread: " + cause);
  raise(zend_ce_error, "The pool's callback cannot run on this thread: " + cause);
}

shared::shared_totals& totals() noexcept {
  return this_worker().common().shared.totals();
}

} // namespace

std::shared_ptr<pool_callbacks> keep_callbacks(const zval& factory, const zval* destroy) {
  auto callbacks = std::make_shared<pool_callbacks>();
  const auto origin = std::make_shared<callback_origin>();
  callbacks->origin = origin;
  original_callbacks given{callbacks, as_closure(factory),
                           destroy ? as_closure(*destroy) : owned{}};
  callbacks->is_for_one_request = this_worker().is_classic();
  if (destroy)
    callbacks->destroy.emplace();
  if (!callbacks->is_for_one_request) {
    callbacks->factory = pack(factory, given.factory);
    if (destroy)
      callbacks->destroy = pack(*destroy, given.destroy);
    if (this_worker().common().config.async.workers > 0)
      origin->declarations = current_manifest();
  }
  if (!this_owner)
    this_owner = std::make_shared<callback_owner>();
  origin->owner = this_owner;
  origin->originals = &this_owner->originals.emplace_back(std::move(given));
  return callbacks;
}

void check_usable_here(const pool_callbacks& callbacks) {
  if (!is_own(callbacks) && (callbacks.is_for_one_request || this_worker().is_classic()))
    raise_in_method(shared_exceptions.closed,
                    "without worker mode, a request cannot share a pool with anybody else");
}

owned make_resource(const pool_callbacks& callbacks) {
  const auto factory = is_own(callbacks) ? owned{*callbacks.origin->originals->factory.get()}
                                         : unpack(callbacks, callbacks.factory);
  auto made = user_callback::of(factory)();
  if (Z_TYPE_P(made.get()) != IS_OBJECT)
    raise_in_method(shared_exceptions.type, std::string{"$factory must return an object, "} +
                                                zend_zval_type_name(made.get()) + " returned");
  return made;
}

void destroy_resource(const pool_callbacks& callbacks, owned resource) {
  const auto interrupted_before = context::current()->interrupted_by;
  try {
    if (callbacks.destroy) {
      const auto destroy = is_own(callbacks) ? owned{*callbacks.origin->originals->destroy.get()}
                                             : unpack(callbacks, *callbacks.destroy);
      std::ignore = user_callback::of(destroy).attempt(resource);
    }
  } catch (const exception_pending&) {
    ++totals().destroys_skipped_elsewhere;
  }
  resource = {};
  if (EG(exception) && instanceof_function(EG(exception)->ce, zend_ce_throwable) &&
      context::current()->interrupted_by == interrupted_before)
    guarded(zend_clear_exception);
}

void skip_destroy(const pool_callbacks& callbacks, std::size_t resources) {
  if (callbacks.destroy)
    totals().destroys_skipped_at_end += resources;
}

bool is_orphaned(const pool_callbacks& callbacks) noexcept {
  return !callbacks.origin || callbacks.origin->owner.expired();
}

// Freeing a closure may run a destructor, and so come back here.
void forget_unused_callbacks() {
  if (!this_owner)
    return;
  std::list<original_callbacks> unused;
  auto& all = this_owner->originals;
  for (auto next = all.begin(); next != all.end();)
    if (const auto each = next++; each->callbacks.expired())
      unused.splice(unused.end(), all, each);
}

void forget_all_callbacks() {
  this_owner.reset();
}

} // namespace php
} // namespace troupe
