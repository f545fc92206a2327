#include "php_bridge/transfer/imported_constants.hpp"

#include "php_bridge/transfer/constant_uses.hpp"
#include "php_bridge/transfer/units.hpp"
#include "php_bridge/transfer/values.hpp"

#include <algorithm>

namespace troupe::php {
namespace {

thread_local std::vector<std::string> withdrawn;

bool differs(const constant_entry& wanted) {
  const auto* held = find_in<zend_constant>(EG(zend_constants), wanted.key);
  if (!held)
    return false;
  value content;
  return encode(held->value, content) || content != wanted.content;
}

} // namespace

void check_constant(const constant_entry& wanted) {
  if (differs(wanted) && is_constant_used(wanted.key))
    throw code_clash{"constant " + wanted.name + " has another value on this thread"};
}

void import_constant(const constant_entry& wanted) {
  if (differs(wanted)) {
    check_constant(wanted);
    withdrawn.push_back(wanted.key);
    guarded([&] { zend_hash_str_del(EG(zend_constants), wanted.key.data(), wanted.key.size()); });
    restart_manifest();
  }
  if (find_in<zend_constant>(EG(zend_constants), wanted.key) ||
      std::ranges::count(withdrawn, wanted.key) > 0)
    return;
  zend_constant constant{};
  decode(wanted.content).move_to(&constant.value);
  guarded([&] {
    ZEND_CONSTANT_SET_FLAGS(&constant, 0, PHP_USER_CONSTANT);
    constant.name = new_string(wanted.name);
    zend_register_constant(&constant);
  });
}

bool lacks_a_used_constant() {
  return std::ranges::any_of(withdrawn, is_constant_used);
}

} // namespace troupe::php
