// `Atomic` and `Flag`. Every operation is sequentially consistent, which meets any ordering. So an
// ordering is only checked.
#include "actors/shared/cell.hpp"
#include "php_bridge/api/shared/shared.hpp"
#include "php_bridge/api/shared/shared_handle.hpp"

#include <zend_enum.h>

#include <string>

namespace troupe::php {

#include <atomic_arginfo.h>

namespace {

using action = shared::counter::action;

zend_class_entry* ordering_enum = nullptr;

enum class access : bool { load, store };

/// `order` is null if it was left out.
void check_ordering(const zval* order, access kind) {
  if (!order)
    return;
  const auto name = view(Z_STR_P(zend_enum_fetch_case_name(Z_OBJ_P(order))));
  const bool loads = kind == access::load;
  if (name == "AcqRel" || name == (loads ? "Release" : "Acquire"))
    raise_in_method(shared_exceptions.invalid_ordering, "Ordering::" + std::string{name} +
                                                            " cannot order a " +
                                                            (loads ? "load" : "store"));
}

/// The format of `zend_parse_parameters` for that word.
template <class Word>
constexpr const char* format(const char* for_int, const char* for_bool) noexcept {
  return std::same_as<Word, bool> ? for_bool : for_int;
}

void return_word(zval* return_value, bool word) noexcept {
  RETVAL_BOOL(word);
}

void return_word(zval* return_value, zend_long word) noexcept {
  RETVAL_LONG(word);
}

template <class Word>
void construct(INTERNAL_FUNCTION_PARAMETERS) {
  constexpr auto type =
      std::same_as<Word, bool> ? shared::entry_type::flag : shared::entry_type::atomic;
  Word initial{};
  if (zend_parse_parameters(ZEND_NUM_ARGS(), format<Word>("|l", "|b"), &initial) == SUCCESS)
    native([&] { bind_handle(ZEND_THIS, make_entry<shared::cell>(type, initial)); });
  RETURN_NULL();
}

template <class Word>
void load(INTERNAL_FUNCTION_PARAMETERS) {
  zval* order = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|O", &order, ordering_enum) == SUCCESS)
    native([&] {
      check_ordering(order, access::load);
      return_word(return_value, static_cast<Word>(apply(ZEND_THIS, action::get)));
    });
}

template <class Word>
void store(INTERNAL_FUNCTION_PARAMETERS) {
  Word next{};
  zval* order = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), format<Word>("l|O", "b|O"), &next, &order,
                            ordering_enum) == SUCCESS)
    native([&] {
      check_ordering(order, access::store);
      std::ignore = apply(ZEND_THIS, action::set, next);
    });
  RETURN_NULL();
}

template <class Word>
void compare_and_set(INTERNAL_FUNCTION_PARAMETERS) {
  Word expected{};
  Word next{};
  zval* success = nullptr;
  zval* failure = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), format<Word>("ll|OO", "bb|OO"), &expected, &next,
                            &success, ordering_enum, &failure, ordering_enum) == SUCCESS)
    native([&] {
      check_ordering(failure, access::load);
      RETVAL_BOOL(apply(ZEND_THIS, action::compare_and_set, next, expected) == expected);
    });
}

/// Returns the word as it was before.
template <class Word>
void modify(INTERNAL_FUNCTION_PARAMETERS, action what, zend_long sign = 1) {
  Word operand{};
  zval* order = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), format<Word>("l|O", "b|O"), &operand, &order,
                            ordering_enum) == SUCCESS)
    native([&] {
      // Unsigned, so that it wraps.
      const auto before = apply(ZEND_THIS, what, static_cast<zend_ulong>(operand) * sign);
      return_word(return_value, static_cast<Word>(before));
    });
}

} // namespace

void register_atomics(zend_class_entry* shareable) {
  ordering_enum = register_class_OxPHP_Shared_Ordering();
  declare_handle_class(register_class_OxPHP_Shared_Atomic(shareable), shared::entry_type::atomic);
  declare_handle_class(register_class_OxPHP_Shared_Flag(shareable), shared::entry_type::flag);
}

ZEND_METHOD(OxPHP_Shared_Atomic, __construct) {
  construct<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

ZEND_METHOD(OxPHP_Shared_Atomic, load) {
  load<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

ZEND_METHOD(OxPHP_Shared_Atomic, store) {
  store<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

ZEND_METHOD(OxPHP_Shared_Atomic, compareAndSet) {
  compare_and_set<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

ZEND_METHOD(OxPHP_Shared_Atomic, swap) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU, action::set);
}

ZEND_METHOD(OxPHP_Shared_Atomic, fetchAdd) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU, action::add);
}

ZEND_METHOD(OxPHP_Shared_Atomic, fetchSub) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU, action::add, -1);
}

ZEND_METHOD(OxPHP_Shared_Atomic, fetchAnd) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU, action::bit_and);
}

ZEND_METHOD(OxPHP_Shared_Atomic, fetchOr) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU, action::bit_or);
}

ZEND_METHOD(OxPHP_Shared_Atomic, fetchXor) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU, action::bit_xor);
}

ZEND_METHOD(OxPHP_Shared_Flag, __construct) {
  construct<bool>(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

ZEND_METHOD(OxPHP_Shared_Flag, load) {
  load<bool>(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

ZEND_METHOD(OxPHP_Shared_Flag, store) {
  store<bool>(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

ZEND_METHOD(OxPHP_Shared_Flag, compareAndSet) {
  compare_and_set<bool>(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

ZEND_METHOD(OxPHP_Shared_Flag, swap) {
  modify<bool>(INTERNAL_FUNCTION_PARAM_PASSTHRU, action::set);
}

} // namespace troupe::php
