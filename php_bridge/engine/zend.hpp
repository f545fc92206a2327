/// PHP's headers, and the few conversions and lookups that every file of the bridge needs.
#pragma once

// Some of them forget to say that they are C.
extern "C" {
#include <zend.h>

#include <zend_virtual_cwd.h>
}

#include <php.h>

#include <SAPI.h>
#include <zend_exceptions.h>

// php.h turns assertions off.
#undef NDEBUG
#include <cassert>
#include <string_view>
#include <utility>

ZEND_TSRMLS_CACHE_EXTERN()

namespace troupe::php {

inline std::string_view view(const zend_string* text) noexcept {
  return text ? std::string_view{ZSTR_VAL(text), ZSTR_LEN(text)} : std::string_view{};
}

/// The caller owns the result.
inline zend_string* new_string(std::string_view text) {
  return zend_string_init(text.data(), text.size(), false);
}

template <class Entry>
Entry* find_in(const HashTable* table, std::string_view key) noexcept {
  return static_cast<Entry*>(zend_hash_str_find_ptr(table, key.data(), key.size()));
}

/// Gives a function of PHP's another handler, and returns the one that it had. The name is in
/// lower case. Null if `disable_functions` has removed it.
inline zif_handler replace_function(std::string_view name, zif_handler handler) noexcept {
  auto* found = find_in<zend_function>(CG(function_table), name);
  return found ? std::exchange(found->internal_function.handler, handler) : nullptr;
}

/// Whether it is what `exit()` or a fiber's destruction throws, which nothing may catch.
inline bool is_exit(const zend_object* thrown) noexcept {
  return zend_is_unwind_exit(thrown) || zend_is_graceful_exit(thrown);
}

} // namespace troupe::php
