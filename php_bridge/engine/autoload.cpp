#include "php_bridge/engine/autoload.hpp"

#include "actors/locks/class_loads.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <optional>

namespace troupe::php {
namespace {

decltype(zend_autoload) next_autoload = nullptr;
thread_local class_loads loads;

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
  if (running.holds_thread == 0 && loads.is_worth_waiting_for(view(key), running)) {
    if (loads.wait_for(view(key), running) == wait_end::interrupted)
      check_interruption();
    if (auto* loaded = zend_lookup_class_ex(name, key, ZEND_FETCH_CLASS_NO_AUTOLOAD))
      return loaded;
  }

  const class_loads::claim loading{loads, view(key), running};
  std::optional<thread_hold> alone;
  if (is_linking_a_class())
    alone.emplace();
  zend_class_entry* loaded = nullptr;
  if (!survives([&] { loaded = next_autoload(name, key); }))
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
