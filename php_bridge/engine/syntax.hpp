/// Walking PHP's syntax tree.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <span>

namespace troupe::php {

/// Any of them may be null.
inline std::span<zend_ast*> children(zend_ast* node) noexcept {
  if (zend_ast_is_list(node))
    return {zend_ast_get_list(node)->child, zend_ast_get_list(node)->children};
  if (!zend_ast_is_special(node))
    return {node->child, zend_ast_get_num_children(node)};
  if (node->kind >= ZEND_AST_FUNC_DECL)
    return reinterpret_cast<zend_ast_decl*>(node)->child;
  return {};
}

} // namespace troupe::php
