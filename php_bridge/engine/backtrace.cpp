#include "php_bridge/engine/backtrace.hpp"

#include <spdlog/fmt/fmt.h>

namespace troupe::php {

std::string describe_frames(const zend_execute_data* frame) {
  constexpr int most_frames = 30;
  std::string text;
  for (int count = 0; frame && count < most_frames; frame = frame->prev_execute_data) {
    const auto* function = frame->func;
    if (!function || (!function->common.function_name && !ZEND_USER_CODE(function->type)))
      continue;
    text += count++ > 0 ? " < " : "";
    if (function->common.scope && !(function->common.fn_flags & ZEND_ACC_CLOSURE))
      text.append(ZSTR_VAL(function->common.scope->name)).append("::");
    text += function->common.function_name
                ? fmt::format("{}()", view(function->common.function_name))
                : "{main}";
    if (ZEND_USER_CODE(function->type))
      text += fmt::format(" at {}:{}", view(function->op_array.filename),
                          frame->opline ? frame->opline->lineno : function->op_array.line_start);
  }
  return text;
}

} // namespace troupe::php
