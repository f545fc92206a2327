/// Reads the engine's tables of functions, classes and constants.
/// Thread: a PHP thread. A span is good until PHP next runs or compiles.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <span>
#include <string>

namespace troupe::php {

/// The sizes of the tables when it is made, to tell later what a compile has declared.
struct table_sizes {
  std::uint32_t functions = zend_hash_num_elements(CG(function_table));
  std::uint32_t classes = zend_hash_num_elements(CG(class_table));
};

/// Of a table with string keys. A deleted entry is `IS_UNDEF`.
inline std::span<const Bucket> buckets(const HashTable& table) noexcept {
  return {table.arData, table.nNumUsed};
}

/// What was added since the table had `count` entries.
inline std::span<const Bucket> buckets_since(const HashTable& table, std::uint32_t count) noexcept {
  auto first = table.nNumUsed;
  for (auto left = table.nNumOfElements; left > count;)
    if (!Z_ISUNDEF(table.arData[--first].val))
      --left;
  return buckets(table).subspan(first);
}

/// Null for a deleted entry, or a built-in.
inline zend_op_array* user_function(const Bucket& entry) noexcept {
  const bool is_user = !Z_ISUNDEF(entry.val) && Z_FUNC(entry.val)->type == ZEND_USER_FUNCTION;
  return is_user ? &Z_FUNC(entry.val)->op_array : nullptr;
}

inline zend_class_entry* user_class(const Bucket& entry) noexcept {
  const bool is_user = !Z_ISUNDEF(entry.val) && Z_CE(entry.val)->type == ZEND_USER_CLASS;
  return is_user ? Z_CE(entry.val) : nullptr;
}

/// Visits the methods and property hooks that are written in PHP, inherited ones too.
void for_each_method(const zend_class_entry& type, auto visit) {
  for (const auto& entry : buckets(type.function_table))
    if (auto* const method = user_function(entry))
      visit(*method);
  for (const auto& entry : buckets(type.properties_info)) {
    if (Z_ISUNDEF(entry.val))
      continue;
    if (auto* const* hooks = static_cast<zend_property_info*>(Z_PTR(entry.val))->hooks)
      for (auto* const hook : std::span{hooks, ZEND_PROPERTY_HOOK_COUNT})
        if (hook && hook->type == ZEND_USER_FUNCTION)
          visit(hook->op_array);
  }
}

/// The key of a function or class with this name.
inline std::string key_of(const zend_string* name) {
  std::string key{view(name)};
  zend_str_tolower(key.data(), key.size());
  return key;
}

} // namespace troupe::php
