#include "php_bridge/transfer/constant_uses.hpp"

#include "php_bridge/engine/syntax.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <vector>

namespace troupe::php {
namespace {

/// By hash, so that its size is fixed. A collision only makes a constant count as used.
std::array<std::atomic<bool>, std::size_t{1} << 19> used;

std::size_t slot_of(std::string_view name) noexcept {
  return std::hash<std::string_view>{}(name.substr(name.rfind('\\') + 1)) % used.size();
}

const zend_string* literal(zend_ast* node) noexcept {
  const bool is_text =
      node && node->kind == ZEND_AST_ZVAL && Z_TYPE_P(zend_ast_get_zval(node)) == IS_STRING;
  return is_text ? zend_ast_get_str(node) : nullptr;
}

const zend_string* constant_read_by(zend_ast* node) noexcept {
  if (node->kind == ZEND_AST_CONST)
    return literal(node->child[0]);
  if (node->kind != ZEND_AST_CALL)
    return nullptr;
  const auto* function = literal(children(node)[0]);
  const auto arguments = children(children(node)[1]);
  const bool reads = function && (zend_string_equals_literal_ci(function, "constant") ||
                                  zend_string_equals_literal_ci(function, "defined"));
  return reads && !arguments.empty() ? literal(arguments[0]) : nullptr;
}

} // namespace

void note_constant_uses(zend_ast* script) {
  for (std::vector pending{script}; !pending.empty();) {
    auto* const node = pending.back();
    pending.pop_back();
    if (!node)
      continue;
    if (const auto* name = constant_read_by(node))
      used[slot_of(view(name))] = true;
    std::ranges::copy(children(node), std::back_inserter(pending));
  }
}

bool is_constant_used(std::string_view name) {
  return used[slot_of(name)];
}

} // namespace troupe::php
