#include "php_bridge/api/attributes/async_methods.hpp"

#include "php_bridge/api/attributes/method_scan.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/syntax.hpp"

namespace troupe::php {
namespace {

zend_ast_process_t next_ast_process = nullptr;

zend_ast* task_closure() {
  auto* run = call_of(R"(Troupe\Concurrent\Internal\run_async_body)",
                      {zend_ast_create(ZEND_AST_UNPACK, call_of("func_get_args"))});
  return zend_ast_create_decl(ZEND_AST_CLOSURE, 0, CG(zend_lineno), nullptr, nullptr,
                              list_of(ZEND_AST_PARAM_LIST, {}), nullptr,
                              list_of(ZEND_AST_STMT_LIST, {zend_ast_create(ZEND_AST_RETURN, run)}),
                              nullptr, nullptr);
}

void prepend_submission(const async_method& method) {
  auto& declaration = *method.declaration;
  const auto line = std::exchange(CG(zend_lineno), static_cast<int>(declaration.start_lineno));
  auto* submit = call_of(R"(Troupe\Concurrent\Internal\submit_async_call)",
                         {task_closure(), call_of("func_get_args")});
  auto* leave =
      method.returns_future
          ? zend_ast_create(ZEND_AST_RETURN, submit)
          : list_of(ZEND_AST_STMT_LIST, {submit, zend_ast_create(ZEND_AST_RETURN, nullptr)});
  auto* is_call = zend_ast_create_ex(ZEND_AST_UNARY_OP, ZEND_BOOL_NOT,
                                     call_of(R"(Troupe\Concurrent\Internal\is_async_body)"));
  auto* guard = list_of(ZEND_AST_IF, {zend_ast_create(ZEND_AST_IF_ELEM, is_call, leave)});
  declaration.child[2] = list_of(ZEND_AST_STMT_LIST, {guard, declaration.child[2]});
  CG(zend_lineno) = line;
}

void on_ast(zend_ast* script) {
  native([&] {
    const auto found = scan_async_methods(script);
    guarded([&] {
      if (!found.faults.empty())
        zend_error_at_noreturn(E_COMPILE_ERROR, CG(compiled_filename), found.faults.front().line,
                               "%s", found.faults.front().message.c_str());
      for (const auto& method : found.methods)
        prepend_submission(method);
    });
  });
  if (next_ast_process)
    next_ast_process(script);
}

} // namespace

void install_async_methods() {
  next_ast_process = std::exchange(zend_ast_process, on_ast);
}

} // namespace troupe::php
