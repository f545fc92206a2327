#include "actors/workers/worker.hpp"
#include "php_bridge/api/tracing/decorators.hpp"
#include "php_bridge/api/tracing/tracing_api.hpp"
#include "php_bridge/engine/arguments.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/tracing/client_calls.hpp"
#include "php_bridge/tracing/tracing.hpp"

#include <tracing_arginfo.h>
#include <zend_attributes.h>

using namespace troupe;
using namespace troupe::php;
using tracing::open_spans;
using tracing::span;

namespace {

struct span_argument {
  zend_long number = 0;
  bool is_null = true;

  void change(open_spans& spans, const std::function<void(span&)>& edit) const {
    spans.change(is_null ? std::nullopt : std::optional{number}, edit);
  }
};

/// It may run PHP code, so it comes before any span is looked up.
std::string as_text(const open_spans& spans, const zval& given) {
  const zval* value = &given;
  ZVAL_DEREF(value);
  if (Z_TYPE_P(value) == IS_TRUE || Z_TYPE_P(value) == IS_FALSE)
    return Z_TYPE_P(value) == IS_TRUE ? "true" : "false";
  if (Z_TYPE_P(value) == IS_ARRAY ||
      (Z_TYPE_P(value) == IS_OBJECT && !Z_OBJCE_P(value)->__tostring))
    return zend_zval_value_name(value);
  owned text;
  guarded([&] { ZVAL_STR(text.get(), zval_get_string(const_cast<zval*>(value))); });
  check_exception();
  return spans.owner().bounded(text_in(text.get()));
}

std::vector<tracing::attribute> attributes_in(const open_spans& spans, HashTable* given) {
  std::vector<tracing::attribute> all;
  if (!given)
    return all;
  zend_ulong index = 0;
  zend_string* key = nullptr;
  zval* value = nullptr;
  ZEND_HASH_FOREACH_KEY_VAL(given, index, key, value) {
    if (all.size() < span::most_items)
      all.push_back(
          {key ? spans.owner().bounded(view(key)) : std::to_string(index), as_text(spans, *value)});
  }
  ZEND_HASH_FOREACH_END();
  return all;
}

open_spans::number start(open_spans& spans, zend_string* name, HashTable* attributes) {
  auto all = attributes_in(spans, attributes);
  const auto number = spans.start(spans.owner().bounded(view(name)));
  spans.change(number, [&](span& made) {
    for (auto& [key, value] : all)
      made.set(key, std::move(value));
  });
  return number;
}

void with_spans(auto action) {
  native([&] {
    if (auto* spans = spans_for_application())
      action(*spans);
  });
}

tracing::trace_context place_in_trace() {
  return context::current() ? context::current()->place_in_trace() : tracing::trace_context{};
}

} // namespace

ZEND_FUNCTION(oxphp_apm_trace) {
  zend_string* name = nullptr;
  user_callback callback;
  HashTable* attributes = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "Sf|h!", &name, &callback.call, &callback.cache,
                            &attributes) != SUCCESS)
    return;
  native([&] {
    auto* const spans = spans_for_application();
    const auto number = spans ? start(*spans, name, attributes) : 0;
    callback.attempt(owned{number}).move_to(return_value);
    if (!spans)
      return;
    if (EG(exception) && !is_exit(EG(exception)))
      spans->change(number,
                    [&](span& own) { record_exception(spans->owner(), own, *EG(exception)); });
    spans->end(number);
  });
}

ZEND_FUNCTION(oxphp_apm_start) {
  zend_string* name = nullptr;
  HashTable* attributes = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S|h!", &name, &attributes) != SUCCESS)
    return;
  RETVAL_LONG(0);
  with_spans([&](open_spans& spans) { RETVAL_LONG(start(spans, name, attributes)); });
}

ZEND_FUNCTION(oxphp_apm_end) {
  zend_long number = 0;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "l", &number) == SUCCESS)
    with_spans([&](open_spans& spans) { spans.end(number); });
}

ZEND_FUNCTION(oxphp_apm_attribute) {
  zend_string* key = nullptr;
  zval* value = nullptr;
  span_argument which;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "Sz|l!", &key, &value, &which.number,
                            &which.is_null) != SUCCESS)
    return;
  with_spans([&](open_spans& spans) {
    auto text = as_text(spans, *value);
    which.change(spans,
                 [&](span& to) { to.set(spans.owner().bounded(view(key)), std::move(text)); });
  });
}

ZEND_FUNCTION(oxphp_apm_event) {
  zend_string* name = nullptr;
  HashTable* attributes = nullptr;
  span_argument which;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "S|h!l!", &name, &attributes, &which.number,
                            &which.is_null) != SUCCESS)
    return;
  with_spans([&](open_spans& spans) {
    tracing::event made{spans.owner().bounded(view(name)), attributes_in(spans, attributes)};
    made.attributes.push_back({"oxphp.event.kind", std::string{"custom"}});
    which.change(spans, [&](span& to) { to.add(std::move(made)); });
  });
}

ZEND_FUNCTION(oxphp_apm_error) {
  zval* cause = nullptr;
  span_argument which;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "z|l!", &cause, &which.number, &which.is_null) !=
      SUCCESS)
    return;
  with_spans([&](open_spans& spans) {
    if (Z_TYPE_P(cause) == IS_OBJECT && instanceof_function(Z_OBJCE_P(cause), zend_ce_throwable))
      return which.change(spans,
                          [&](span& to) { record_exception(spans.owner(), to, *Z_OBJ_P(cause)); });
    const auto message = as_text(spans, *cause);
    which.change(spans, [&](span& to) { record_error(spans.owner(), to, "Error", message); });
  });
}

ZEND_FUNCTION(oxphp_apm_status) {
  zend_long code = 0;
  zend_string* description = nullptr;
  span_argument which;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "l|S!l!", &code, &description, &which.number,
                            &which.is_null) != SUCCESS)
    return;
  if (code < 0 || code > static_cast<zend_long>(tracing::status::error))
    return zend_argument_value_error(1, "must be 0, OXPHP_APM_OK or OXPHP_APM_ERROR");
  with_spans([&](open_spans& spans) {
    which.change(spans, [&](span& to) {
      to.outcome = static_cast<tracing::status>(code);
      to.description = spans.owner().bounded(view(description));
    });
  });
}

ZEND_FUNCTION(oxphp_apm_trace_id) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { owned{tracing::in_hex(place_in_trace().trace)}.move_to(return_value); });
}

ZEND_FUNCTION(oxphp_apm_span_id) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { owned{tracing::in_hex(place_in_trace().span)}.move_to(return_value); });
}

ZEND_FUNCTION(oxphp_apm_header) {
  ZEND_PARSE_PARAMETERS_NONE();
  native([&] { owned{place_in_trace().traceparent()}.move_to(return_value); });
}

ZEND_METHOD(OxPHP_Apm_Trace, __construct) {
  zend_string* name = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|S!", &name) != SUCCESS)
    return;
  if (name)
    zend_update_property_str(Z_OBJCE_P(ZEND_THIS), Z_OBJ_P(ZEND_THIS), ZEND_STRL("name"), name);
  else
    zend_update_property_null(Z_OBJCE_P(ZEND_THIS), Z_OBJ_P(ZEND_THIS), ZEND_STRL("name"));
}

void troupe::php::register_tracing_api() {
  register_functions(tracing_functions);
  register_tracing_symbols(EG(current_module)->module_number);
  auto* trace = register_class_OxPHP_Apm_Trace();
  zend_internal_attribute_register(trace,
                                   ZEND_ATTRIBUTE_TARGET_FUNCTION | ZEND_ATTRIBUTE_TARGET_METHOD);
  register_class_OxPHP_Decorator_RejectedException(zend_ce_exception);
  install_decorators(
      {.trace = trace,
       .contract = register_class_OxPHP_Decorator_AttributeInterface(),
       .context = register_class_OxPHP_Decorator_Context(),
       .overflow = register_class_OxPHP_Decorator_StackOverflowException(zend_ce_exception),
       .decoration = register_class_Troupe_Internal_Decoration()});
  install_decorator_prologues();
}
