#include "php_bridge/transfer/failures.hpp"

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/objects.hpp"

namespace troupe::php {
namespace {

std::string text_of(const zval& given) {
  if (Z_TYPE(given) == IS_LONG)
    return std::to_string(Z_LVAL(given));
  return std::string{Z_TYPE(given) == IS_STRING ? view(Z_STR(given)) : ""};
}

std::int64_t number_of(const zval& given) {
  return Z_TYPE(given) == IS_LONG ? Z_LVAL(given) : 0;
}

} // namespace

task_failure describe_exception(zend_object& thrown) {
  owned trace;
  if (const auto& frames = property(thrown, ZEND_STR_TRACE); Z_TYPE(frames) == IS_ARRAY)
    guarded([&] { ZVAL_STR(trace.get(), zend_trace_to_string(Z_ARR(frames), true)); });
  // An anonymous class's name goes on after a NUL.
  return {.class_name = ZSTR_VAL(thrown.ce->name),
          .message = text_of(property(thrown, ZEND_STR_MESSAGE)),
          .code = number_of(property(thrown, ZEND_STR_CODE)),
          .file = text_of(property(thrown, ZEND_STR_FILE)),
          .line = number_of(property(thrown, ZEND_STR_LINE)),
          .trace = text_of(*trace.get())};
}

task_failure describe_fatal_error() {
  return {.class_name = "Fatal error",
          .message = std::string{view(PG(last_error_message))},
          .file = std::string{view(PG(last_error_file))},
          .line = PG(last_error_lineno)};
}

owned catch_exception() {
  owned thrown;
  if (EG(exception) && !is_exit(EG(exception))) {
    ZVAL_OBJ_COPY(thrown.get(), EG(exception));
    zend_clear_exception();
  }
  return thrown;
}

std::function<void()> prepare_log(const char* what, const owned& thrown) {
  // It may be kept for long, where `memory_limit` does not count it.
  constexpr std::size_t longest_message = 8192;
  const auto whole = describe_exception(*Z_OBJ_P(thrown.get()));
  return [what,
          failure = task_failure{whole.class_name, whole.message.substr(0, longest_message),
                                 whole.code, whole.file, whole.line},
          id = std::string{context::current()->logged_request_id()}] {
    log_unhandled(what, failure, id);
  };
}

} // namespace troupe::php
