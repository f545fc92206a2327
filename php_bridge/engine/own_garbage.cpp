#include "php_bridge/engine/own_garbage.hpp"

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"

#include <zend_fibers.h>
#include <zend_weakrefs.h>

#include <ranges>
#include <unordered_map>
#include <vector>

namespace troupe::php::own_garbage {
namespace {

/// The objects of one context.
class claims final : public held_resource {
public:
  explicit claims(context& owner) noexcept : owner_{&owner} {
    zend_hash_init(&objects_, 0, nullptr, nullptr, true);
    owner.hold(*this);
  }
  ~claims() override { zend_hash_destroy(&objects_); }

  void add(zend_object& object) { zend_weakrefs_hash_add_ptr(&objects_, &object, &object); }

  void each_undestructed(auto call) {
    each([&](zend_object* object) {
      if (!(OBJ_FLAGS(object) & IS_OBJ_DESTRUCTOR_CALLED))
        call(object);
    });
  }

  /// With a reference that the collector cannot account for, an object is no garbage.
  void pin() {
    each_undestructed([this](zend_object* object) {
      pinned_.push_back(object);
      GC_ADDREF(object);
    });
  }

  /// Those that have lost every other reference meanwhile stay pinned, until `expose`.
  void unpin() {
    std::erase_if(pinned_, [](zend_object* object) {
      return GC_REFCOUNT(object) > 1 && GC_DELREF(object) > 0;
    });
  }

  /// Makes the collector look again at what it has passed over. Returns how many it frees itself.
  int expose() {
    int freed = 0;
    zend_fiber_switch_block();
    for (; !pinned_.empty(); ++freed) {
      auto* orphan = pinned_.back();
      pinned_.pop_back();
      OBJ_RELEASE(orphan);
    }
    zend_fiber_switch_unblock();
    each_undestructed([](zend_object* object) {
      gc_check_possible_root_no_ref(reinterpret_cast<zend_refcounted*>(object));
    });
    return freed;
  }

  void abandon(bool after_fatal_error) noexcept override;

private:
  void each(auto call) {
    void* object = nullptr;
    ZEND_HASH_FOREACH_PTR(&objects_, object) {
      call(static_cast<zend_object*>(object));
    }
    ZEND_HASH_FOREACH_END();
  }

  const context* owner_;
  /// The engine takes an object out as it frees it.
  HashTable objects_{};
  std::vector<zend_object*> pinned_;
};

thread_local std::unordered_map<const context*, claims> by_owner;
thread_local bool is_inside = false;

decltype(gc_collect_cycles) next_collect = nullptr;

void claims::abandon(bool /*after_fatal_error*/) noexcept {
  each([this](zend_object* object) { zend_weakrefs_hash_del(&objects_, object); });
  by_owner.erase(std::exchange(owner_, nullptr));
}

claims* own_claims() noexcept {
  const auto found = by_owner.find(context::current());
  return found == by_owner.end() ? nullptr : &found->second;
}

int collect() {
  if (by_owner.empty())
    return next_collect();
  if (std::exchange(is_inside, true))
    return 0;
  auto* own = own_claims();
  for (auto& theirs : std::views::values(by_owner))
    if (&theirs != own)
      theirs.pin();
  int freed = 0;
  const bool returned = survives([&] {
    freed = own ? own->expose() : 0;
    freed += next_collect();
  });
  for (auto& theirs : std::views::values(by_owner))
    theirs.unpin();
  is_inside = false;
  if (!returned)
    zend_bailout();
  return freed;
}

} // namespace

void install() {
  next_collect = std::exchange(gc_collect_cycles, collect);
}

void claim(zend_object& object) {
  auto& owner = *context::current();
  by_owner.try_emplace(&owner, owner).first->second.add(object);
}

void list_claimed(zval* list) {
  array_init(list);
  if (auto* own = own_claims())
    own->each_undestructed([list](zend_object* object) {
      GC_ADDREF(object);
      add_next_index_object(list, object);
    });
}

} // namespace troupe::php::own_garbage
