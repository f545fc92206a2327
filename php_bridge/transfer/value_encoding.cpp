// Two passes: the first checks the value and measures it, so that a refusal allocates nothing and
// the second writes with no checks. Neither runs PHP code, so the value cannot change in between.
#include "actors/core/value_format.hpp"
#include "php_bridge/transfer/handles.hpp"
#include "php_bridge/transfer/values.hpp"

#include <zend_enum.h>

#include <algorithm>
#include <cassert>
#include <cstring>
#include <unordered_map>

namespace troupe::php {
namespace {

using value_format::length;
using value_format::max_depth;
using value_format::tag;
using why = value_refusal::kind;

bool is_enum_case(const zend_object* object) noexcept {
  return (object->ce->ce_flags & ZEND_ACC_ENUM) != 0;
}

const zend_string* case_name(zend_object* object) noexcept {
  return Z_STR_P(zend_enum_fetch_case_name(object));
}

std::size_t text_bytes(const zend_string* text) noexcept {
  return sizeof(length) + ZSTR_LEN(text);
}

class measurer {
public:
  explicit measurer(std::size_t max_bytes) noexcept : max_bytes_{max_bytes} {}

  /// One of the arrays around the value at hand.
  struct nesting {
    const HashTable* array;
    nesting* outer;
    std::size_t depth;
    /// The greatest depth seen in it so far.
    std::size_t deepest;
  };

  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::optional<value_refusal>& refusal() noexcept { return refusal_; }

  /// False once there is a refusal.
  [[gnu::always_inline]] bool visit(const zval* source, nesting& within) {
    const bool by_reference = Z_ISREF_P(source);
    if (by_reference)
      source = Z_REFVAL_P(source);
    switch (Z_TYPE_P(source)) {
    case IS_UNDEF:
    case IS_NULL:
    case IS_FALSE:
    case IS_TRUE:
      return add(sizeof(tag));
    case IS_LONG:
    case IS_DOUBLE:
      return add(sizeof(tag) + sizeof(zend_long));
    case IS_STRING:
      return add(sizeof(tag) + text_bytes(Z_STR_P(source)));
    case IS_ARRAY:
      return visit_array(Z_ARR_P(source), by_reference, within);
    case IS_OBJECT:
      return visit_object(Z_OBJ_P(source));
    default:
      return refuse(why::resource);
    }
  }

private:
  struct extent {
    std::size_t bytes;
    std::size_t levels;
  };

  /// PHP keeps one copy of an array that a value repeats, so a small value can stand for
  /// terabytes. Past this size such arrays are measured once and remembered.
  static constexpr std::size_t remember_from = 64 * 1024;

  bool add(std::size_t more) { return (bytes_ += more) <= max_bytes_ || refuse(why::too_large); }

  [[gnu::cold]] bool refuse(why reason, std::string_view class_name = {}) {
    refusal_ = {reason, std::string{class_name}};
    return false;
  }

  bool reach(std::size_t depth, nesting& within) {
    within.deepest = std::max(within.deepest, depth);
    return depth <= max_depth || refuse(why::too_deep);
  }

  bool visit_object(zend_object* object) {
    if (is_enum_case(object))
      return add(sizeof(tag) + text_bytes(object->ce->name) + text_bytes(case_name(object)));
    if (find_entry(object))
      return add(sizeof(tag) + sizeof(length));
    // An anonymous class's name goes on after a NUL.
    return refuse(why::object, ZSTR_VAL(object->ce->name));
  }

  bool visit_array(HashTable* array, bool by_reference, nesting& within) {
    // Only a reference can lead back to an array around it.
    for (const auto* around = &within; by_reference && around; around = around->outer)
      if (around->array == array)
        return refuse(why::recursive);

    const bool may_repeat = by_reference || GC_REFCOUNT(array) > 1;
    if (may_repeat && bytes_ > remember_from)
      if (const auto known = measured_.find(array); known != measured_.end())
        return reach(within.depth + known->second.levels, within) && add(known->second.bytes);

    const auto before = bytes_;
    nesting here{array, &within, within.depth + 1, 0};
    if (!reach(here.depth, here) || !visit_elements(array, here))
      return false;
    if (may_repeat && bytes_ > remember_from)
      measured_.emplace(array, extent{bytes_ - before, here.deepest - within.depth});
    return reach(here.deepest, within);
  }

  bool visit_elements(HashTable* array, nesting& here) {
    const bool has_keys = !zend_array_is_list(array);
    const zend_string* key = nullptr;
    const zval* element = nullptr;
    ZEND_HASH_FOREACH_STR_KEY_VAL(array, key, element) {
      if (has_keys)
        bytes_ += sizeof(tag) + (key ? text_bytes(key) : sizeof(zend_long));
      if (!visit(element, here))
        return false;
    }
    ZEND_HASH_FOREACH_END();
    return add(sizeof(tag) + sizeof(length));
  }

  std::size_t max_bytes_;
  std::size_t bytes_ = 0;
  std::optional<value_refusal> refusal_;
  std::unordered_map<const HashTable*, extent> measured_;
};

// Each `put` returns where the next byte goes.

template <class Number>
char* put(char* out, Number number) noexcept {
  std::memcpy(out, &number, sizeof number);
  return out + sizeof number;
}

char* put_text(char* out, const zend_string* text) noexcept {
  return std::copy_n(ZSTR_VAL(text), ZSTR_LEN(text), put<length>(out, ZSTR_LEN(text)));
}

char* put_object(char* out, zend_object* object, value& into) {
  if (is_enum_case(object))
    return put_text(put_text(put(out, tag::enum_case), object->ce->name), case_name(object));
  into.handles.push_back(*find_entry(object));
  return put<length>(put(out, tag::handle), into.handles.size() - 1);
}

char* put_array(char* out, HashTable* array, value& into);

[[gnu::always_inline]] inline char* put_value(char* out, const zval* source, value& into) {
  ZVAL_DEREF(source);
  switch (Z_TYPE_P(source)) {
  case IS_FALSE:
    return put(out, tag::no);
  case IS_TRUE:
    return put(out, tag::yes);
  case IS_LONG:
    return put(put(out, tag::integer), Z_LVAL_P(source));
  case IS_DOUBLE:
    return put(put(out, tag::real), Z_DVAL_P(source));
  case IS_STRING:
    return put_text(put(out, tag::string), Z_STR_P(source));
  case IS_ARRAY:
    return put_array(out, Z_ARR_P(source), into);
  case IS_OBJECT:
    return put_object(out, Z_OBJ_P(source), into);
  default:
    return put(out, tag::null);
  }
}

char* put_array(char* out, HashTable* array, value& into) {
  const bool has_keys = !zend_array_is_list(array);
  out = put<length>(put(out, has_keys ? tag::map : tag::list), zend_hash_num_elements(array));
  zend_ulong index = 0;
  const zend_string* key = nullptr;
  const zval* element = nullptr;
  ZEND_HASH_FOREACH_KEY_VAL(array, index, key, element) {
    if (has_keys)
      out = key ? put_text(put(out, tag::string), key) : put(put(out, tag::integer), index);
    out = put_value(out, element, into);
  }
  ZEND_HASH_FOREACH_END();
  return out;
}

} // namespace

std::string value_refusal::describe() const {
  switch (why) {
  case kind::object:
    return "an object of class " + class_name;
  case kind::resource:
    return "a resource";
  case kind::recursive:
    return "a recursive array";
  case kind::too_deep:
    return "an array nested more than " + std::to_string(max_depth) + " deep";
  case kind::too_large:
    break;
  }
  return "a value past the size limit";
}

std::optional<value_refusal> encode(const zval& source, value& into, std::size_t max_bytes) {
  measurer measure{std::min(max_bytes, value_format::max_bytes)};
  if (measurer::nesting top{}; !measure.visit(&source, top))
    return std::move(measure.refusal());
  into.bytes.resize(measure.bytes());
  [[maybe_unused]] const auto* const end = put_value(into.bytes.data(), &source, into);
  assert(end == into.bytes.data() + into.bytes.size());
  return std::nullopt;
}

} // namespace troupe::php
