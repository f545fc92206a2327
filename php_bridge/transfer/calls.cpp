#include "php_bridge/transfer/calls.hpp"

#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/transfer/code_import.hpp"
#include "php_bridge/transfer/units.hpp"
#include "php_bridge/transfer/values.hpp"

#include <algorithm>

namespace troupe::php {
namespace {

struct argument {
  /// Empty for a positional one.
  std::string name{};
  value content{};
};

struct packed_call final : task_call {
  std::shared_ptr<const manifest> declarations;
  shared_process_state process;
  packed_closure closure;
  boost::container::small_vector<argument, 2> arguments;
};

bool is_light(const value& given) {
  return given.handles.empty() && given.bytes.size() <= 256;
}

std::string describe(const value_refusal& refusal) {
  switch (refusal.why) {
  case value_refusal::kind::resource:
    return "must not be a resource";
  case value_refusal::kind::object:
    return "is a non-Shareable object; only OxPHP\\Shared\\* instances may cross thread boundary";
  default:
    return "holds " + refusal.describe();
  }
}

void add_argument(packed_call& call, std::string_view name, const zval& given) {
  auto& added = call.arguments.emplace_back(argument{std::string{name}});
  if (const auto refusal = encode(given, added.content)) {
    const auto label = name.empty() ? std::to_string(call.arguments.size()) : "$" + added.name;
    raise(async_exception, "oxphp_async(): argument " + label + " " + describe(*refusal));
  }
}

packed_closure pack_or_raise(const zval& closure) {
  std::string message;
  try {
    return pack_closure(Z_OBJ(closure), statics::copied);
  } catch (closure_refusal& refused) {
    message = std::move(refused.message);
  }
  raise(async_exception, message);
}

void unpack_argument(const argument& given, unpacked_call& into) {
  if (given.name.empty()) {
    into.positional.push_back(decode(given.content));
    return;
  }
  if (Z_ISUNDEF_P(into.named.get()))
    into.named = owned::array();
  zval decoded = decode(given.content).release();
  guarded([&] {
    zend_hash_str_update(Z_ARR_P(into.named.get()), given.name.data(), given.name.size(), &decoded);
  });
}

} // namespace

std::unique_ptr<task_call> pack_call(const zval& closure, std::span<const zval> arguments,
                                     const HashTable* named) {
  auto call = std::make_unique<packed_call>();
  call->request_id = context::current()->logged_request_id();
  call->trace = context::current()->place_in_trace();
  call->process = context::current()->share().process;
  call->closure = pack_or_raise(closure);
  call->arguments.reserve(arguments.size());
  for (const auto& given : arguments)
    add_argument(*call, {}, given);
  if (named)
    for (const auto& entry : buckets(*named))
      add_argument(*call, view(entry.key), entry.val);
  call->declarations = current_manifest();
  call->is_light = std::ranges::all_of(call->arguments, is_light, &argument::content) &&
                   std::ranges::all_of(call->closure.captures, is_light, &capture::content);
  for (const auto& each : call->arguments)
    call->bytes += each.content.bytes.size();
  for (const auto& each : call->closure.captures)
    call->bytes += each.content.bytes.size();
  return call;
}

std::optional<unpacked_call> unpack_call(const task_call& call) {
  const auto& packed = static_cast<const packed_call&>(call);
  std::string cause;
  try {
    if (import_code(*packed.declarations) == code_import::needs_fresh_thread)
      return std::nullopt;
    inherit_process_state(packed.process);
    unpacked_call made{unpack_closure(packed.closure)};
    for (const auto& each : packed.arguments)
      unpack_argument(each, made);
    return made;
  } catch (code_clash& refused) {
    cause = std::move(refused.cause);
  }
  raise(zend_ce_error, "Cannot load the task's code: " + cause);
}

} // namespace troupe::php
