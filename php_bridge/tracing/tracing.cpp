#include "php_bridge/tracing/tracing.hpp"

#include "actors/jobs/record.hpp"
#include "actors/workers/worker.hpp"
#include "php_bridge/engine/backtrace.hpp"
#include "php_bridge/engine/objects.hpp"
#include "php_bridge/tracing/client_calls.hpp"

#include <fmt/format.h>
#include <zend_closures.h>

#include <array>

namespace troupe::php {
namespace {

using tracing::span;

decltype(zend_error_cb) next_error_cb = nullptr;

std::int64_t number_in(const zval* given) {
  return given && Z_TYPE_P(given) == IS_LONG ? Z_LVAL_P(given) : 0;
}

std::string trace_of(zend_object& thrown, std::size_t most) {
  const auto& frames = property(thrown, ZEND_STR_TRACE);
  std::string text;
  if (Z_TYPE(frames) != IS_ARRAY)
    return text;
  for (zend_ulong depth = 0; most == 0 || text.size() <= most; ++depth) {
    const auto* frame = zend_hash_index_find(Z_ARR(frames), depth);
    if (!frame || Z_TYPE_P(frame) != IS_ARRAY)
      return text + fmt::format("#{} {{main}}", depth);
    const auto part = [frame](zend_known_string_id key) {
      return zend_hash_find(Z_ARR_P(frame), ZSTR_KNOWN(key));
    };
    const auto type = text_in(part(ZEND_STR_CLASS));
    const auto file = text_in(part(ZEND_STR_FILE));
    const auto place = file.empty() ? "[internal function]"
                                    : fmt::format("{}({})", file, number_in(part(ZEND_STR_LINE)));
    text += fmt::format("#{} {}: {}{}{}()\n", depth, place, type.substr(0, type.find('\0')),
                        text_in(part(ZEND_STR_TYPE)), text_in(part(ZEND_STR_FUNCTION)));
  }
  return text;
}

/// A database's message quotes values, and so do those that frameworks make of it.
bool stems_from_database(zend_object* thrown) {
  constexpr int longest_chain = 32;
  constexpr auto theirs = std::to_array<std::string_view>(
      {"PDOException", "mysqli_sql_exception", "RedisException", "RedisClusterException"});
  for (int link = 0; thrown && link < longest_chain; ++link) {
    for (const auto* type = thrown->ce; type; type = type->parent)
      if (std::ranges::count(theirs, view(type->name)) > 0)
        return true;
    const auto& previous = property(*thrown, ZEND_STR_PREVIOUS);
    thrown = Z_TYPE(previous) == IS_OBJECT ? Z_OBJ(previous) : nullptr;
  }
  return false;
}

/// The engine reports an uncaught exception as text, a copy of which it has just put in it.
zend_object* uncaught_behind(std::string_view report) {
  constexpr std::string_view lead = "Uncaught ";
  const auto& all = EG(objects_store);
  for (std::uint32_t handle = 1; report.starts_with(lead) && handle < all.top; ++handle) {
    auto* each = all.object_buckets[handle];
    if (!IS_OBJ_VALID(each) || !instanceof_function(each->ce, zend_ce_throwable))
      continue;
    const auto text = text_in(&property(*each, ZEND_STR_STRING));
    if (const auto shown = text.substr(0, text.find('\0'));
        !shown.empty() && report.substr(lead.size()) == std::string{shown} + "\n  thrown")
      return each;
  }
  return nullptr;
}

/// HTTP clients quote the whole URL, whose user, password and query may all be secrets.
std::string without_url_secrets(std::string_view message) {
  std::string kept;
  for (auto scheme = message.find("://"); scheme != message.npos; scheme = message.find("://")) {
    kept += message.substr(0, scheme + 3);
    message.remove_prefix(scheme + 3);
    auto url = message.substr(0, message.find_first_of(" \t\r\n`\"<>"));
    message.remove_prefix(url.size());
    url = url.substr(0, url.find_first_of("?#"));
    kept += url.substr(url.substr(0, url.find('/')).rfind('@') + 1);
  }
  return kept.append(message);
}

const char* name_of_error(int type) {
  switch (type & E_FATAL_ERRORS) {
  case E_PARSE:
    return "E_PARSE";
  case E_COMPILE_ERROR:
    return "E_COMPILE_ERROR";
  case E_CORE_ERROR:
    return "E_CORE_ERROR";
  case E_USER_ERROR:
    return "E_USER_ERROR";
  case E_RECOVERABLE_ERROR:
    return "E_RECOVERABLE_ERROR";
  default:
    return "E_ERROR";
  }
}

void on_error(int type, zend_string* file, const uint32_t line, zend_string* message) {
  if (auto* running = context::current(); running && running->spans && (type & E_FATAL_ERRORS)) {
    const auto& owner = running->spans->owner();
    running->spans->change_own([&](span& own) {
      if (auto* thrown = own.is_recorded ? uncaught_behind(view(message)) : nullptr)
        return record_exception(owner, own, *thrown);
      record_error(
          owner, own, name_of_error(type),
          view(message).substr(0, view(message).find("\nStack trace:")),
          {{"exception.file", std::string{view(file)}}, {"exception.line", std::int64_t{line}}});
    });
  }
  next_error_cb(type, file, line, message);
}

void note_code(span& to, const zval& closure) {
  if (!to.is_recorded || Z_TYPE(closure) != IS_OBJECT || Z_OBJCE(closure) != zend_ce_closure)
    return;
  const auto& function = *zend_get_closure_method_def(Z_OBJ(closure));
  to.set("code.function.name", name_of(function));
  if (ZEND_USER_CODE(function.type)) {
    to.set("code.file.path", std::string{view(function.op_array.filename)});
    to.set("code.line.number", std::int64_t{function.op_array.line_start});
  }
}

tracing::open_spans& spans_of(context& running) {
  if (!running.spans)
    running.spans = std::make_unique<tracing::open_spans>(running.home().common().tracer);
  return *running.spans;
}

} // namespace

void install_tracing(const settings& config) {
  if (std::ranges::none_of(config.served(), &tracing_settings::propagates, &settings::tracing))
    return;
  next_error_cb = std::exchange(zend_error_cb, on_error);
  trace_databases();
  trace_curl();
}

tracing::open_spans* spans_for_application() {
  auto* running = context::current();
  return running && running->home().common().tracer.has_apm() ? &spans_of(*running) : nullptr;
}

void begin_own_span(context& runner, const tracing::trace_context& parent, std::string name,
                    tracing::span_kind kind) {
  auto& tracer = runner.home().common().tracer;
  runner.spans =
      std::make_unique<tracing::open_spans>(tracer, tracer.begin(parent, std::move(name), kind));
}

void note_own_code(context& runner, const zval& closure) {
  runner.spans->change_own([&](span& own) { note_code(own, closure); });
}

void note_own_failure(context& runner, zend_object& thrown) {
  if (runner.spans)
    runner.spans->change_own(
        [&](span& own) { record_exception(runner.spans->owner(), own, thrown); });
}

void describe_job(span& to, const jobs::record& job, const char* operation) {
  to.set("messaging.system", std::string{"troupe"});
  to.set("messaging.operation.type", std::string{operation});
  to.set("messaging.destination.name", job.queue);
  to.set("messaging.message.id", std::to_string(job.id));
  to.set("code.function.name", job.call);
}

void record_exception(const tracing::tracer& owner, span& to, zend_object& thrown) {
  if (!to.is_recorded)
    return;
  const auto most = owner.config().max_stack_bytes;
  const bool is_private = !owner.config().query_values && stems_from_database(&thrown);
  record_error(owner, to, ZSTR_VAL(thrown.ce->name),
               is_private ? "(left out: see tracing.query_values)"
                          : text_in(&property(thrown, ZEND_STR_MESSAGE)),
               {{"exception.file", std::string{text_in(&property(thrown, ZEND_STR_FILE))}},
                {"exception.line", number_in(&property(thrown, ZEND_STR_LINE))},
                {"exception.stacktrace", tracing::tracer::bounded(trace_of(thrown, most), most)}});
}

void record_error(const tracing::tracer& owner, span& to, std::string type,
                  std::string_view message, std::vector<tracing::attribute> more) {
  to.description = owner.bounded(without_url_secrets(message));
  more.insert(more.end(), {{"exception.type", type},
                           {"exception.message", to.description},
                           {"oxphp.event.kind", std::string{"exception"}}});
  to.add({"exception", std::move(more)});
  to.fail(std::move(type));
}

void executor_span::begin(const tracing::trace_context& parent, const zval& closure) {
  spans_ = &spans_of(*context::current());
  number_ = spans_->start("executor task", parent);
  spans_->change(number_, [&](span& own) { note_code(own, closure); });
}

void executor_span::fail(zend_object& thrown) const {
  if (spans_)
    spans_->change(number_, [&](span& own) { record_exception(spans_->owner(), own, thrown); });
}

} // namespace troupe::php
