/// What the bindings of all Shared types have in common: the exceptions, and the rules for values,
/// timeouts and new entries.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "actors/core/value.hpp"
#include "actors/registry/registry.hpp"
#include "actors/shared/counter.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/waiting.hpp"

#include <memory>
#include <string_view>

namespace troupe::php {

struct shared_exception_classes {
  zend_class_entry* base;
  zend_class_entry* type;
  zend_class_entry* cycle;
  zend_class_entry* capacity;
  zend_class_entry* value_too_large;
  zend_class_entry* uninitialized;
  zend_class_entry* invalid_ordering;
  zend_class_entry* deadlock;
  zend_class_entry* stale_handle;
  zend_class_entry* closed;
  zend_class_entry* poisoned;
  zend_class_entry* timeout;
  zend_class_entry* contention;
};

extern shared_exception_classes shared_exceptions;

/// Puts the running method's name, such as `Channel::send(): `, before the message.
[[noreturn]] void raise_in_method(zend_class_entry* type, std::string_view message);

[[noreturn]] void raise_refusal(const shared::refusal& refused);

[[nodiscard]] inline const shared_settings& shared_limits() {
  return this_worker().common().config.shared;
}

/// Encodes a value for an entry to keep, or raises. `into` must be empty.
void encode_for_storage(const zval& source, value& into);

/// The deadline that a `$ms` argument sets. It must be an int above 0, and is never coerced.
/// `ms` is null if it was left out.
[[nodiscard]] instant deadline_from_ms(const zval* ms);

/// Raises if Redis, or the server that has the entry, could not answer.
template <class Outcome>
Outcome& outcome_of(answer<Outcome>& pending) {
  auto& outcome = pending.get();
  if (!pending.failure().empty())
    raise_in_method(shared_exceptions.base, pending.failure());
  return outcome;
}

/// The answer that `target` gives without waiting for any PHP code. Only one that crosses the
/// network lets other fibers run.
template <class Outcome>
Outcome& answer_from(const auto& target, answer<Outcome>& pending) {
  if constexpr (requires { target.is_remote(); })
    if (target.is_remote())
      this_coroutine().wait_uninterrupted(pending);
  return outcome_of(pending);
}

/// For a Counter, an Atomic or a Flag. Returns the number as it was before.
[[nodiscard]] zend_long apply(zval* self, shared::counter::action what, zend_long operand = 0,
                              zend_long expected = 0);

template <class Outcome>
Outcome ask(auto& target, auto question) {
  answer<Outcome> pending;
  question.respond = pending.ask();
  target.tell(std::move(question));
  return std::move(answer_from(target, pending));
}

template <class T>
[[nodiscard]] T or_raise(shared::or_refusal<T> outcome) {
  if (const auto* refused = std::get_if<shared::refusal>(&outcome))
    raise_refusal(*refused);
  return std::get<T>(std::move(outcome));
}

/// Makes an entry in the process's registry, or raises.
template <class Entry, class... Args>
[[nodiscard]] std::shared_ptr<Entry> make_entry(Args&&... arguments) {
  return or_raise(this_worker().common().shared.make<Entry>(std::forward<Args>(arguments)...));
}

/// Calls those below.
void register_shared_api();

void register_atomics(zend_class_entry* shareable);
void register_channel(zend_class_entry* shareable);
void register_mutex(zend_class_entry* shareable);
void register_once(zend_class_entry* shareable);
void register_pool(zend_class_entry* shareable);
void register_counter(zend_class_entry* shareable);
void register_map(zend_class_entry* shareable);
void register_registry();

} // namespace troupe::php
