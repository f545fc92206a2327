#include "php_bridge/pools/recipe.hpp"

#include "php_bridge/api/locking.hpp"
#include "php_bridge/transfer/adoption.hpp"
#include "php_bridge/transfer/routine.hpp"
#include "php_bridge/transfer/units.hpp"
#include "php_bridge/transfer/values.hpp"

#include <zend_closures.h>

#include <list>

namespace troupe {
namespace php {

/// A closure; a callable's name, or a Shared object and a method; or why it cannot travel.
using packed_callback = std::variant<packed_closure, value, closure_refusal>;

struct original_callbacks {
  std::weak_ptr<shared::pool_recipe> recipe;
  owned factory;
  owned destroy;
};

/// An engine request that has made pools.
struct recipe_author {
  std::list<original_callbacks> originals;
};

} // namespace php

struct shared::pool_recipe {
  php::packed_callback factory;
  std::optional<php::packed_callback> destroy;
  std::shared_ptr<const php::manifest> declarations;
  /// Other threads only compare it, and see whether it has expired.
  std::weak_ptr<php::recipe_author> author;
  php::original_callbacks* originals = nullptr;
  bool is_for_one_request = false;
};

namespace php {
namespace {

using shared::pool_recipe;

thread_local std::shared_ptr<recipe_author> this_author;

bool is_own(const pool_recipe& recipe) noexcept {
  return this_author && !recipe.author.owner_before(this_author) &&
         !this_author.owner_before(recipe.author);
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

/// A request worker has the application's code already, and an async thread is given it.
owned unpack(const pool_recipe& recipe, const packed_callback& packed) {
  std::string cause = "this thread holds other versions of its code";
  try {
    if (const auto* refused = std::get_if<closure_refusal>(&packed)) {
      cause = refused->message;
    } else if (this_worker().kind() != role::async || !recipe.declarations ||
               adopt(*recipe.declarations) == adoption::done) {
      const auto* closure = std::get_if<packed_closure>(&packed);
      return closure ? unpack_closure(*closure) : decode(std::get<value>(packed));
    }
  } catch (code_clash& clash) {
    cause = std::move(clash.cause);
  }
  if (is_orphaned(recipe))
    raise(shared_exceptions.closed,
          "The pool's creator has ended, and its callback cannot run on this thread: " + cause);
  raise(zend_ce_error, "The pool's callback cannot run on this thread: " + cause);
}

shared::ledger& books() noexcept {
  return this_worker().common().shared.books();
}

} // namespace

std::shared_ptr<pool_recipe> write_recipe(const zval& factory, const zval* destroy) {
  auto recipe = std::make_shared<pool_recipe>();
  original_callbacks given{recipe, as_closure(factory), destroy ? as_closure(*destroy) : owned{}};
  recipe->is_for_one_request = this_worker().is_classic();
  if (destroy)
    recipe->destroy.emplace();
  if (!recipe->is_for_one_request) {
    recipe->factory = pack(factory, given.factory);
    if (destroy)
      recipe->destroy = pack(*destroy, given.destroy);
    if (this_worker().common().config.async.workers > 0)
      recipe->declarations = current_manifest();
  }
  if (!this_author)
    this_author = std::make_shared<recipe_author>();
  recipe->author = this_author;
  recipe->originals = &this_author->originals.emplace_back(std::move(given));
  return recipe;
}

void check_usable_here(const pool_recipe& recipe) {
  if (!is_own(recipe) && (recipe.is_for_one_request || this_worker().is_classic()))
    raise_in_method(shared_exceptions.closed,
                    "without worker mode, a request cannot share a pool with anybody else");
}

owned make_resource(const pool_recipe& recipe) {
  const auto factory =
      is_own(recipe) ? owned{*recipe.originals->factory.get()} : unpack(recipe, recipe.factory);
  auto made = user_callback::of(factory)();
  if (Z_TYPE_P(made.get()) != IS_OBJECT)
    raise_in_method(shared_exceptions.type, std::string{"$factory must return an object, "} +
                                                zend_zval_type_name(made.get()) + " returned");
  return made;
}

void destroy_resource(const pool_recipe& recipe, owned resource) {
  const auto interrupted_before = context::current()->interrupted_by;
  try {
    if (recipe.destroy) {
      const auto destroy = is_own(recipe) ? owned{*recipe.originals->destroy.get()}
                                          : unpack(recipe, *recipe.destroy);
      std::ignore = user_callback::of(destroy).attempt(resource);
    }
  } catch (const exception_pending&) {
    ++books().destroys_skipped_elsewhere;
  }
  resource = {};
  if (EG(exception) && instanceof_function(EG(exception)->ce, zend_ce_throwable) &&
      context::current()->interrupted_by == interrupted_before)
    guarded(zend_clear_exception);
}

void skip_destroy(const pool_recipe& recipe, std::size_t resources) {
  if (recipe.destroy)
    books().destroys_skipped_at_end += resources;
}

bool is_orphaned(const pool_recipe& recipe) noexcept {
  return recipe.author.expired();
}

// Freeing a closure may run a destructor, and so come back here.
void forget_unused_callbacks() {
  if (!this_author)
    return;
  std::list<original_callbacks> unused;
  auto& all = this_author->originals;
  for (auto next = all.begin(); next != all.end();)
    if (const auto each = next++; each->recipe.expired())
      unused.splice(unused.end(), all, each);
}

void forget_all_callbacks() {
  this_author.reset();
}

} // namespace php
} // namespace troupe
