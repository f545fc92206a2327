// The compiler's half of decorators: see decorators.hpp.

// It says why it comes first.
#include "php_bridge/engine/syntax.hpp"

#include "php_bridge/api/tracing/decorators.hpp"
#include "php_bridge/engine/boundary.hpp"

#include <algorithm>
#include <vector>

namespace troupe::php {
namespace {

zend_ast_process_t next_ast_process = nullptr;

/// PHP's own, such as `#[\Override]`, stand on hot methods and decorate nothing.
bool is_phps_own(zend_ast* attribute) {
  auto* name = attribute->child[0];
  const auto text = view(zend_ast_get_str(name));
  const auto* type = static_cast<zend_class_entry*>(
      zend_hash_str_find_ptr_lc(CG(class_table), text.data(), text.size()));
  return name->attr == ZEND_NAME_FQ && text.find('\\') == std::string_view::npos && type &&
         type->type == ZEND_INTERNAL_CLASS;
}

bool may_decorate(zend_ast* attributes) {
  return attributes && std::ranges::any_of(children(attributes), [](zend_ast* group) {
           return !std::ranges::all_of(children(group), is_phps_own);
         });
}

void add_prologue(zend_ast_decl& function) {
  const auto line = std::exchange(CG(zend_lineno), static_cast<int>(function.start_lineno));
  auto* hidden =
      zend_ast_create(ZEND_AST_VAR, zend_ast_create_zval_from_str(new_string(hidden_variable)));
  auto* enter = zend_ast_create(ZEND_AST_ASSIGN, hidden, call_of(R"(Troupe\Internal\decorate)"));
  auto* guard = list_of(
      ZEND_AST_IF,
      {zend_ast_create(ZEND_AST_IF_ELEM, call_of(R"(Troupe\Internal\is_decorated)"), enter)});
  function.child[2] = list_of(ZEND_AST_STMT_LIST, {guard, function.child[2]});
  CG(zend_lineno) = line;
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
  bool has_prologue = false;
};

void rewrite(zend_ast* script) {
  // A tree may be deeper than a fiber's stack.
  for (std::vector<place> pending{{&script}}; !pending.empty();) {
    auto here = pending.back();
    pending.pop_back();
    auto* const node = *here.node;
    auto* const declared = reinterpret_cast<zend_ast_decl*>(node);
    if (node->kind == ZEND_AST_CLASS) {
      here.class_may_decorate = may_decorate(declared->child[3]);
    } else if (node->kind == ZEND_AST_FUNC_DECL || node->kind == ZEND_AST_METHOD ||
               node->kind == ZEND_AST_CLOSURE) {
      here.has_prologue =
          declared->child[2] && (may_decorate(declared->child[4]) ||
                                 (node->kind == ZEND_AST_METHOD && here.class_may_decorate));
      if (here.has_prologue)
        guarded([&] { add_prologue(*declared); });
    } else if (here.has_prologue && lists_variables(node)) {
      guarded([&] { *here.node = call_of(R"(Troupe\Internal\without_decoration)", {node}); });
    }
    for (auto*& each : children(node))
      if (each)
        pending.push_back({&each, here.class_may_decorate, here.has_prologue});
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
