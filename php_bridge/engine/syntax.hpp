/// Walking PHP's syntax tree, and adding to it.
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

inline zend_ast* list_of(zend_ast_kind kind, std::initializer_list<zend_ast*> items) {
  auto* list = zend_ast_create_list(0, kind);
  for (auto* each : items)
    list = zend_ast_list_add(list, each);
  return list;
}

inline zend_ast* call_of(std::string_view function,
                         std::initializer_list<zend_ast*> arguments = {}) {
  auto* name = zend_ast_create_zval_from_str(new_string(function));
  name->attr = ZEND_NAME_FQ;
  return zend_ast_create(ZEND_AST_CALL, name, list_of(ZEND_AST_ARG_LIST, arguments));
}

} // namespace troupe::php
