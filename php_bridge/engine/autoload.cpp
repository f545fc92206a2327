#include "php_bridge/engine/autoload.hpp"

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <algorithm>
#include <vector>

namespace troupe::php {
namespace {

decltype(zend_autoload) next_autoload = nullptr;

/// A context that loads a class, or waits to.
struct claim {
  const zend_string* name;
  context* by;
  bool waiting;
};

thread_local std::vector<claim> claims;

context* loader_of(const zend_string* name) {
  const auto found = std::ranges::find_if(claims, [&](const claim& each) {
    return !each.waiting && zend_string_equals(each.name, name);
  });
  return found == claims.end() ? nullptr : found->by;
}

/// Whether `other` waits, however indirectly, for a class that `self` is loading.
bool waits_for(const context* other, const context* self) {
  while (other && other != self) {
    const auto found = std::ranges::find_if(
        claims, [&](const claim& each) { return each.waiting && each.by == other; });
    other = found == claims.end() ? nullptr : loader_of(found->name);
  }
  return other == self;
}

class scoped_claim {
public:
  explicit scoped_claim(claim made) : made_{made} { claims.push_back(made); }
  scoped_claim(const scoped_claim&) = delete;
  scoped_claim& operator=(const scoped_claim&) = delete;
  ~scoped_claim() {
    std::erase_if(
        claims, [&](const claim& each) { return each.by == made_.by && each.name == made_.name; });
    if (!made_.waiting)
      for (const auto& each : claims)
        if (each.waiting)
          each.by->wake();
  }

private:
  claim made_;
};

/// A class that waits for its parent is in the class table but cannot be used. No other fiber may
/// meet it there.
bool is_linking_a_class() {
  const auto* frame = EG(current_execute_data);
  if (!frame || !frame->func || !ZEND_USER_CODE(frame->func->type))
    return false;
  const auto opcode = frame->opline->opcode;
  return opcode == ZEND_DECLARE_CLASS || opcode == ZEND_DECLARE_CLASS_DELAYED ||
         opcode == ZEND_DECLARE_ANON_CLASS;
}

zend_class_entry* load(context& running, zend_string* name, zend_string* key) {
  if (auto* other = loader_of(key);
      other && running.holds_thread == 0 && !waits_for(other, &running)) {
    const scoped_claim waiting{{key, &running, true}};
    if (running.wait([&] { return !loader_of(key); }) == wait_end::interrupted)
      check_interruption();
    if (auto* loaded = zend_lookup_class_ex(name, key, ZEND_FETCH_CLASS_NO_AUTOLOAD))
      return loaded;
  }

  const scoped_claim loading{{key, &running, false}};
  const unsigned hold = is_linking_a_class() ? 1 : 0;
  zend_class_entry* loaded = nullptr;
  running.holds_thread += hold;
  const bool returned = survives([&] { loaded = next_autoload(name, key); });
  running.holds_thread -= hold;
  if (!returned)
    throw bailout{};
  return loaded;
}

zend_class_entry* guarded_autoload(zend_string* name, zend_string* key) {
  auto* running = context::current();
  if (!running)
    return next_autoload(name, key);
  zend_class_entry* loaded = nullptr;
  native([&] { loaded = load(*running, name, key); });
  return loaded;
}

} // namespace

void install_autoload_guard() {
  next_autoload = std::exchange(zend_autoload, guarded_autoload);
}

} // namespace troupe::php
