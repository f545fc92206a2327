/// Recognises Troupe's attributes, under either of their names, and reads their arguments.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "php_bridge/engine/boundary.hpp"

extern "C" {
#include <zend_attributes.h>
}

#include <optional>
#include <string>

namespace troupe::php {

/// In lower case.
struct class_names {
  std::string_view ours;
  std::string_view winters;

  /// Winter's name counts only while it is an alias of ours.
  [[nodiscard]] bool include(std::string_view lower_case_name) const noexcept;
  /// For the compiler, whose output may run in a request that has the aliases or in one that has
  /// not.
  [[nodiscard]] bool may_include(std::string_view lower_case_name) const noexcept;
};

inline constexpr class_names async_names{R"(troupe\concurrent\async)",
                                         R"(flytachi\winter\kernel\concurrent\async\async)"};
inline constexpr class_names future_names{R"(troupe\concurrent\future)",
                                          R"(flytachi\winter\kernel\concurrent\future)"};
inline constexpr class_names bean_names{R"(troupe\concurrent\bean)",
                                        R"(flytachi\winter\kernel\app\attribute\bean)"};
inline constexpr class_names configuration_names{
    R"(troupe\concurrent\configuration)", R"(flytachi\winter\kernel\app\attribute\configuration)"};

/// `Troupe\Concurrent\AsyncException`.
inline zend_class_entry* async_method_exception = nullptr;

/// `attributes` may be null, and so may the result.
[[nodiscard]] zend_attribute* find_attribute(HashTable* attributes,
                                             const class_names& names) noexcept;

/// The attribute's first parameter, a `?string` called `parameter`. It may run an autoloader.
[[nodiscard]] std::optional<std::string>
name_argument(zend_attribute& attribute, std::string_view parameter, zend_class_entry* scope);

/// `Class::method()`.
[[nodiscard]] std::string describe_method(const zend_function& method);

} // namespace troupe::php
