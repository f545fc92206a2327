// The bytes are not trusted. Every length is checked against what is left, and the memory that
// they can claim is in proportion to their size.
#include "actors/core/value_format.hpp"
#include "php_bridge/transfer/handles.hpp"
#include "php_bridge/transfer/values.hpp"

#include <array>
#include <cstring>

namespace troupe::php {
namespace {

using value_format::length;
using value_format::tag;

/// Runs inside `guarded`, so it has no destructor and throws nothing. A `read` that returns false
/// leaves its target as it was, and may have left a PHP exception that says why.
class reader {
public:
  explicit reader(const value& source) noexcept
      : source_{source}, rest_{source.bytes}, elements_left_{source.bytes.size()} {}

  [[nodiscard]] bool at_end() const noexcept { return rest_.empty(); }

  [[gnu::always_inline]] bool read(zval* target, std::size_t depth) {
    tag kind{};
    if (!take(kind))
      return false;
    switch (kind) {
    case tag::null:
      ZVAL_NULL(target);
      return true;
    case tag::no:
    case tag::yes:
      ZVAL_BOOL(target, kind == tag::yes);
      return true;
    case tag::integer:
    case tag::real:
      if (!take(target->value))
        return false;
      Z_TYPE_INFO_P(target) = kind == tag::integer ? IS_LONG : IS_DOUBLE;
      return true;
    case tag::string:
      return read_string(target);
    case tag::list:
    case tag::map:
      return read_array(target, kind, depth + 1);
    case tag::enum_case:
      return read_enum_case(target);
    case tag::handle:
      return read_handle(target);
    }
    return false;
  }

private:
  template <class Number>
  bool take(Number& number) noexcept {
    if (rest_.size() < sizeof number)
      return false;
    rest_.copy(reinterpret_cast<char*>(&number), sizeof number);
    rest_.remove_prefix(sizeof number);
    return true;
  }

  bool take_text(std::string_view& text) noexcept {
    length size = 0;
    if (!take(size) || size > rest_.size())
      return false;
    text = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return true;
  }

  bool read_string(zval* target) {
    std::string_view text;
    if (!take_text(text))
      return false;
    ZVAL_STRINGL_FAST(target, text.data(), text.size());
    return true;
  }

  bool read_array(zval* target, tag kind, std::size_t depth) {
    length size = 0;
    if (depth > value_format::max_depth || !take(size) || size > elements_left_)
      return false;
    elements_left_ -= size;
    if (size == 0) {
      ZVAL_EMPTY_ARRAY(target);
      return true;
    }
    auto* const array = zend_new_array(size);
    if (!(kind == tag::list ? fill_list(array, size, depth) : fill_map(array, size, depth))) {
      zend_array_destroy(array);
      return false;
    }
    ZVAL_ARR(target, array);
    return true;
  }

  bool fill_list(HashTable* array, length size, std::size_t depth) {
    zend_hash_real_init_packed(array);
    ZEND_HASH_FILL_PACKED(array) {
      for (zval element; size > 0 && read(&element, depth); --size)
        ZEND_HASH_FILL_ADD(&element);
    }
    ZEND_HASH_FILL_END();
    return size == 0;
  }

  bool fill_map(HashTable* array, length size, std::size_t depth) {
    zend_hash_real_init_mixed(array);
    for (; size > 0; --size)
      if (auto* const slot = add_key(array); !slot || !read(slot, depth))
        return false;
    return true;
  }

  /// Null for a key that is damaged or repeated.
  zval* add_key(HashTable* array) {
    tag kind{};
    if (!take(kind))
      return nullptr;
    if (zend_ulong index = 0; kind == tag::integer && take(index))
      return zend_hash_index_add_empty_element(array, index);
    std::string_view text;
    if (kind != tag::string || !take_text(text))
      return nullptr;
    if (text.empty())
      return zend_hash_add_empty_element(array, ZSTR_EMPTY_ALLOC());

    auto*& recent = recent_keys_[(text.size() + text.front() * 5U + text.back() * 3U) % key_slots];
    if (view(recent) == text)
      return zend_hash_add_empty_element(array, recent);
    recent = new_string(text);
    auto* const slot = zend_hash_add_empty_element(array, recent);
    zend_string_release(recent);
    return slot;
  }

  bool read_enum_case(zval* target) {
    std::string_view enum_name;
    std::string_view case_name;
    if (!take_text(enum_name) || !take_text(case_name))
      return false;
    auto* const name = new_string(enum_name);
    auto* const type = zend_lookup_class(name);
    zend_string_release(name);
    if (EG(exception))
      return false;

    auto* const constant =
        type ? find_in<zend_class_constant>(CE_CONSTANTS_TABLE(type), case_name) : nullptr;
    if (!constant || !(ZEND_CLASS_CONST_FLAGS(constant) & ZEND_CLASS_CONST_IS_CASE)) {
      zend_throw_exception_ex(decoding_exception, 0,
                              "The value holds the enum case %.*s::%.*s, which is not declared "
                              "here and could not be autoloaded",
                              static_cast<int>(enum_name.size()), enum_name.data(),
                              static_cast<int>(case_name.size()), case_name.data());
      return false;
    }
    if (zval_update_constant_ex(&constant->value, constant->ce) != SUCCESS)
      return false;
    ZVAL_COPY(target, &constant->value);
    return true;
  }

  bool read_handle(zval* target) {
    length position = 0;
    if (!take(position) || position >= source_.handles.size())
      return false;
    ZVAL_OBJ(target, new_handle(source_.handles[position]));
    return true;
  }

  static constexpr std::size_t key_slots = 32;

  const value& source_;
  std::string_view rest_;
  /// Every element takes a byte at least, so all the arrays together cannot have more.
  std::size_t elements_left_;
  /// Rows repeat their keys, and can share them. The arrays read so far own these.
  std::array<zend_string*, key_slots> recent_keys_{};
};

/// A number takes no memory, so it needs no guard, which would cost more than reading it.
bool read_number(std::string_view bytes, zval* target) noexcept {
  if (bytes.size() != sizeof(tag) + sizeof target->value)
    return false;
  const auto kind = static_cast<tag>(bytes.front());
  if (kind != tag::integer && kind != tag::real)
    return false;
  std::memcpy(&target->value, &bytes[sizeof(tag)], sizeof target->value);
  Z_TYPE_INFO_P(target) = kind == tag::integer ? IS_LONG : IS_DOUBLE;
  return true;
}

} // namespace

owned decode(const value& source) {
  if (source.format != value_format::version)
    raise(decoding_exception, "The stored value is in format " + std::to_string(source.format) +
                                  ", which this version of Troupe does not know");
  owned result;
  if (read_number(source.bytes, result.get()))
    return result;
  bool whole = false;
  guarded([&] {
    reader bytes{source};
    whole = bytes.read(result.get(), 0) && bytes.at_end();
  });
  if (whole)
    return result;
  check_exception();
  raise(decoding_exception, "The serialized value is damaged");
}

} // namespace troupe::php
