#include "php_bridge/engine/backtrace.hpp"

#include <spdlog/fmt/fmt.h>
#include <zend_generators.h>

namespace troupe::php {
namespace {

/// The engine, and our fibers, have frames that stand for no call.
const zend_execute_data* call_at(const zend_execute_data* frame) noexcept {
  for (; frame; frame = frame->prev_execute_data) {
    // One frame stands for all the generators in a `yield from`, until this links them.
    if (!frame->func)
      // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast)
      frame = zend_generator_check_placeholder_frame(const_cast<zend_execute_data*>(frame));
    if (frame->func &&
        (ZEND_USER_CODE(frame->func->type) || !view(frame->func->common.function_name).empty()))
      break;
  }
  return frame;
}

stack_frame describe(const zend_execute_data& frame) {
  const auto& function = *frame.func;
  if (!ZEND_USER_CODE(function.type))
    return {name_of(function)};
  return {name_of(function), std::string{view(function.op_array.filename)},
          frame.opline ? frame.opline->lineno : function.op_array.line_start};
}

} // namespace

std::string name_of(const zend_function& function) {
  const auto& common = function.common;
  if (!common.function_name)
    return std::string{view(function.op_array.filename)};
  // An anonymous class's name goes on after a NUL.
  std::string name = ZSTR_VAL(common.function_name);
  if (common.scope && !name.starts_with('{'))
    name.insert(0, std::string{ZSTR_VAL(common.scope->name)} + "::");
  return name;
}

call_stack stack_from(const zend_execute_data* frame, std::size_t most_frames) {
  // A runaway recursion has millions, and the thread would do little else but count them.
  constexpr std::size_t most_walked = 5000;
  std::vector<const zend_execute_data*> calls;
  for (frame = call_at(frame); frame && calls.size() < most_walked;
       frame = call_at(frame->prev_execute_data))
    calls.push_back(frame);
  if (frame) {
    calls.resize(most_frames / 2);
    calls.push_back(nullptr);
  } else if (calls.size() > most_frames) {
    const auto half = static_cast<std::ptrdiff_t>(most_frames / 2);
    *calls.erase(calls.begin() + half, calls.end() - half) = nullptr;
  }
  call_stack stack;
  for (const auto* each : calls)
    stack.push_back(each ? describe(*each) : stack_frame{"..."});
  return stack;
}

std::string describe_frames(const zend_execute_data* frame) {
  constexpr int most_frames = 30;
  std::string text;
  for (int count = 0; (frame = call_at(frame)) && count < most_frames;
       frame = frame->prev_execute_data) {
    const auto [function, file, line] = describe(*frame);
    text += count++ > 0 ? " < " : "";
    text += frame->func->common.function_name ? function + "()" : "{main}";
    if (!file.empty())
      text += fmt::format(" at {}:{}", file, line);
  }
  return text;
}

} // namespace troupe::php
