// `Atomic` and `Flag`. Every operation is sequentially consistent, which meets any ordering, and
// is what a compiler makes of one that is not a constant. So an ordering is only checked.
#include "actors/shared/cell.hpp"
#include "php_bridge/api/shared/shared.hpp"
#include "php_bridge/api/shared/shared_handle.hpp"

#include <zend_enum.h>

#include <string>

namespace troupe::php {

#include <atomic_arginfo.h>

namespace {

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

template <class Word>
std::atomic<Word>& word_of(zval* self) {
  return static_cast<shared::cell<Word>&>(entry_of(self)).use();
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
  Word initial{};
  if (zend_parse_parameters(ZEND_NUM_ARGS(), format<Word>("|l", "|b"), &initial) == SUCCESS)
    native([&] { bind_handle(ZEND_THIS, make_entry<shared::cell<Word>>(initial)); });
  RETURN_NULL();
}

template <class Word>
void load(INTERNAL_FUNCTION_PARAMETERS) {
  zval* order = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), "|O", &order, ordering_enum) == SUCCESS)
    native([&] {
      check_ordering(order, access::load);
      return_word(return_value, word_of<Word>(ZEND_THIS).load());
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
      word_of<Word>(ZEND_THIS).store(next);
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
      RETVAL_BOOL(word_of<Word>(ZEND_THIS).compare_exchange_strong(expected, next));
    });
}

/// `change` returns the word as it was before.
template <class Word>
void modify(INTERNAL_FUNCTION_PARAMETERS, auto change) {
  Word operand{};
  zval* order = nullptr;
  if (zend_parse_parameters(ZEND_NUM_ARGS(), format<Word>("l|O", "b|O"), &operand, &order,
                            ordering_enum) == SUCCESS)
    native([&] { return_word(return_value, change(word_of<Word>(ZEND_THIS), operand)); });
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
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU,
                    [](auto& word, auto operand) { return word.exchange(operand); });
}

ZEND_METHOD(OxPHP_Shared_Atomic, fetchAdd) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU,
                    [](auto& word, auto operand) { return word.fetch_add(operand); });
}

ZEND_METHOD(OxPHP_Shared_Atomic, fetchSub) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU,
                    [](auto& word, auto operand) { return word.fetch_sub(operand); });
}

ZEND_METHOD(OxPHP_Shared_Atomic, fetchAnd) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU,
                    [](auto& word, auto operand) { return word.fetch_and(operand); });
}

ZEND_METHOD(OxPHP_Shared_Atomic, fetchOr) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU,
                    [](auto& word, auto operand) { return word.fetch_or(operand); });
}

ZEND_METHOD(OxPHP_Shared_Atomic, fetchXor) {
  modify<zend_long>(INTERNAL_FUNCTION_PARAM_PASSTHRU,
                    [](auto& word, auto operand) { return word.fetch_xor(operand); });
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
  modify<bool>(INTERNAL_FUNCTION_PARAM_PASSTHRU,
               [](auto& word, auto operand) { return word.exchange(operand); });
}

} // namespace troupe::php
