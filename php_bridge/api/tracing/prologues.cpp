// The compiler's half of decorators: see decorators.hpp.

#include "php_bridge/api/tracing/decorators.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/syntax.hpp"

#include <algorithm>
#include <vector>

namespace troupe::php {
namespace {

zend_ast_process_t next_ast_process = nullptr;

/// PHP's own, such as `#[\Override]`, stand on hot methods and decorate nothing.
bool is_phps_own(zend_ast* attribute, bool are_names_global) {
  auto* name = attribute->child[0];
  const auto text = view(zend_ast_get_str(name));
  const auto* type = static_cast<zend_class_entry*>(
      zend_hash_str_find_ptr_lc(CG(class_table), text.data(), text.size()));
  return (are_names_global || name->attr == ZEND_NAME_FQ) &&
         text.find('\\') == std::string_view::npos && type && type->type == ZEND_INTERNAL_CLASS;
}

bool may_decorate(zend_ast* attributes, bool are_names_global) {
  for (auto* group : attributes ? children(attributes) : std::span<zend_ast*>{})
    for (auto* each : children(group))
      if (!is_phps_own(each, are_names_global))
        return true;
  return false;
}

bool has_only_global_names(zend_ast* script) {
  return std::ranges::none_of(children(script), [](const zend_ast* each) {
    return each && (each->kind == ZEND_AST_NAMESPACE || each->kind == ZEND_AST_USE ||
                    each->kind == ZEND_AST_GROUP_USE);
  });
}

zend_ast* is_decorated() {
  return call_of(R"(Troupe\Internal\is_decorated)");
}

/// `decorate(...)()`, because the tracing JIT ends a trace at `(...)`. A trace that ran on from the
/// caller would know that the result is unwanted, and drop it before `after` could see it.
zend_ast* decorate_into(zend_ast* name) {
  auto* function = call_of(R"(Troupe\Internal\decorate)");
  children(function)[1] = zend_ast_create(ZEND_AST_CALLABLE_CONVERT);
  return zend_ast_create(ZEND_AST_ASSIGN, zend_ast_create(ZEND_AST_VAR, name),
                         zend_ast_create(ZEND_AST_CALL, function, list_of(ZEND_AST_ARG_LIST, {})));
}

zend_ast* statements_with_prologue(zend_ast* body) {
  auto* enter = decorate_into(zend_ast_create_zval_from_str(new_string(hidden_variable)));
  auto* guard = list_of(ZEND_AST_IF, {zend_ast_create(ZEND_AST_IF_ELEM, is_decorated(), enter)});
  return list_of(ZEND_AST_STMT_LIST, {guard, body});
}

/// `(is_decorated() && !(${null} = decorate())) ?: body`. An arrow function captures each variable
/// whose name is a string, and must not keep its parent's decoration alive.
zend_ast* expression_with_prologue(zend_ast* body) {
  CG(zend_lineno) = static_cast<int>(zend_ast_get_lineno(body));
  auto* enter = zend_ast_create_ex(ZEND_AST_UNARY_OP, ZEND_BOOL_NOT,
                                   decorate_into(zend_ast_create_zval(&EG(uninitialized_zval))));
  return zend_ast_create(ZEND_AST_CONDITIONAL, zend_ast_create(ZEND_AST_AND, is_decorated(), enter),
                         nullptr, body);
}

void add_prologue(zend_ast_decl& function) {
  const auto line = std::exchange(CG(zend_lineno), static_cast<int>(function.start_lineno));
  auto*& body = function.child[2];
  if (function.kind == ZEND_AST_ARROW_FUNC)
    body = expression_with_prologue(body);
  else if (body->kind != ZEND_AST_PROPERTY_HOOK_SHORT_BODY)
    body = statements_with_prologue(body);
  else if (zend_string_equals_literal_ci(function.name, "get"))
    body = statements_with_prologue(zend_ast_create(ZEND_AST_RETURN, body->child[0]));
  else
    body->child[0] = expression_with_prologue(body->child[0]);
  CG(zend_lineno) = line;
}

bool is_function(const zend_ast& node) {
  return node.kind == ZEND_AST_FUNC_DECL || node.kind == ZEND_AST_METHOD ||
         node.kind == ZEND_AST_CLOSURE || node.kind == ZEND_AST_ARROW_FUNC ||
         node.kind == ZEND_AST_PROPERTY_HOOK;
}

/// `fn&` must return its expression as it stands, or there is no reference.
bool can_have_prologue(const zend_ast_decl& function) {
  return function.child[2] &&
         (function.kind != ZEND_AST_ARROW_FUNC || !(function.flags & ZEND_ACC_RETURN_REFERENCE));
}

bool lists_variables(zend_ast* node) {
  return node->kind == ZEND_AST_CALL && node->child[0]->kind == ZEND_AST_ZVAL &&
         children(node)[1]->kind == ZEND_AST_ARG_LIST &&
         Z_TYPE_P(zend_ast_get_zval(node->child[0])) == IS_STRING &&
         zend_string_equals_literal_ci(zend_ast_get_str(node->child[0]), "get_defined_vars");
}

struct place {
  zend_ast** node;
  bool class_may_decorate = false;
  /// Outside any function it may: a decorated one can include the file.
  bool may_see_hidden = true;
};

void rewrite(zend_ast* script) {
  const bool are_names_global = has_only_global_names(script);
  // A tree may be deeper than a fiber's stack.
  for (std::vector<place> pending{{&script}}; !pending.empty();) {
    auto here = pending.back();
    pending.pop_back();
    auto* const node = *here.node;
    auto* const declared = reinterpret_cast<zend_ast_decl*>(node);
    if (node->kind == ZEND_AST_CLASS) {
      here.class_may_decorate = may_decorate(declared->child[3], are_names_global);
    } else if (is_function(*node)) {
      here.may_see_hidden = can_have_prologue(*declared) &&
                            (may_decorate(declared->child[4], are_names_global) ||
                             (node->kind == ZEND_AST_METHOD && here.class_may_decorate));
      if (here.may_see_hidden)
        guarded([&] { add_prologue(*declared); });
    } else if (here.may_see_hidden && lists_variables(node)) {
      guarded([&] { *here.node = call_of(R"(Troupe\Internal\without_decoration)", {node}); });
    }
    for (auto*& each : children(node))
      if (each)
        pending.push_back({&each, here.class_may_decorate, here.may_see_hidden});
  }
}

void on_ast(zend_ast* script) {
  if (script)
    native([script] { rewrite(script); });
  if (next_ast_process)
    next_ast_process(script);
}

} // namespace

void install_decorator_prologues() {
  next_ast_process = std::exchange(zend_ast_process, on_ast);
}

} // namespace troupe::php
