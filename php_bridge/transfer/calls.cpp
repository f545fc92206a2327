#include "php_bridge/transfer/calls.hpp"

#include "php_bridge/api/module.hpp"
#include "php_bridge/transfer/values.hpp"

#include <zend_closures.h>

#include <map>

namespace troupe::php {
namespace {

struct packed_call final : task_call {
  std::string file;
  std::uint32_t line = 0;
  std::uint32_t length = 0;
  std::vector<std::optional<value>> captures;
  std::vector<std::pair<std::string, value>> arguments;
};

thread_local std::map<std::string, zend_op_array*> scripts;

value pack(const zval& source) {
  value packed;
  if (const auto refusal = encode(source, packed))
    raise(async_exception, "oxphp_async(): cannot send " + refusal->describe());
  return packed;
}

zend_op_array* find(zend_op_array& code, const packed_call& call) {
  if ((code.fn_flags & ZEND_ACC_CLOSURE) && code.line_start == call.line &&
      code.last == call.length)
    return &code;
  for (auto* inner : std::span{code.dynamic_func_defs, code.num_dynamic_func_defs})
    if (auto* found = find(*inner, call))
      return found;
  return nullptr;
}

} // namespace

void install_code_tracking() {}
void begin_code_tracking(bool) {}
void end_code_tracking() {
  scripts.clear();
}

std::unique_ptr<task_call> pack_call(const zval& closure, std::span<const zval> arguments,
                                     const HashTable* named) {
  const auto* function = zend_get_closure_method_def(Z_OBJ(closure));
  if (function->type != ZEND_USER_FUNCTION)
    raise(async_exception, "oxphp_async(): a built-in function cannot be a task");
  const auto& code = function->op_array;
  auto call = std::make_unique<packed_call>();
  call->file = view(code.filename);
  call->line = code.line_start;
  call->length = code.last;
  zend_string* name = nullptr;
  zval* item = nullptr;
  if (code.static_variables) {
    ZEND_HASH_FOREACH_VAL(code.static_variables, item) {
      ZVAL_DEREF(item);
      call->captures.emplace_back(pack(*item));
    }
    ZEND_HASH_FOREACH_END();
  }
  for (const auto& argument : arguments)
    call->arguments.emplace_back("", pack(argument));
  if (named) {
    ZEND_HASH_FOREACH_STR_KEY_VAL(const_cast<HashTable*>(named), name, item) {
      call->arguments.emplace_back(view(name), pack(*item));
    }
    ZEND_HASH_FOREACH_END();
  }
  return call;
}

std::optional<unpacked_call> unpack_call(const task_call& opaque) {
  const auto& call = static_cast<const packed_call&>(opaque);
  auto& script = scripts[call.file];
  if (!script)
    guarded([&] {
      zend_file_handle file;
      zend_stream_init_filename(&file, call.file.c_str());
      script = zend_compile_file(&file, ZEND_REQUIRE);
      zend_destroy_file_handle(&file);
    });
  check_exception();
  auto* code = find(*script, call);
  zval* item = nullptr;
  ZEND_HASH_FOREACH_VAL(EG(function_table), item) {
    if (!code && Z_FUNC_P(item)->type == ZEND_USER_FUNCTION &&
        view(Z_FUNC_P(item)->op_array.filename) == call.file)
      code = find(Z_FUNC_P(item)->op_array, call);
  }
  ZEND_HASH_FOREACH_END();
  if (!code)
    raise(async_exception, "the task's closure is not in " + call.file);
  unpacked_call made;
  guarded([&] {
    zend_create_closure(made.closure.get(), reinterpret_cast<zend_function*>(code), nullptr,
                        nullptr, nullptr);
    array_init(made.arguments.get());
  });
  auto* slots = zend_get_closure_method_def(Z_OBJ_P(made.closure.get()))->op_array.static_variables;
  for (std::size_t slot = 0; slot < call.captures.size(); ++slot)
    decode(*call.captures[slot]).move_to(&slots->arData[slot].val);
  for (const auto& [name, packed] : call.arguments) {
    zval argument = decode(packed).release();
    guarded([&] {
      if (name.empty())
        add_next_index_zval(made.arguments.get(), &argument);
      else
        add_assoc_zval_ex(made.arguments.get(), name.data(), name.size(), &argument);
    });
  }
  return made;
}

} // namespace troupe::php
