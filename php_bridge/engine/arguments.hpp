/// Using the `callable` and `iterable` arguments of a native function. Both run PHP code, so they
/// may suspend, and they leave the function if that code throws.
/// Thread: a PHP thread, inside `native`.
#pragma once

#include "php_bridge/engine/boundary.hpp"

#include <array>
#include <functional>

namespace troupe::php {

/// What `Z_PARAM_FUNC` fills.
struct user_callback {
  zend_fcall_info call{};
  zend_fcall_info_cache cache{};

  /// For a callable that is no argument. It must outlive the result.
  [[nodiscard]] static user_callback of(const owned& callable) noexcept {
    user_callback made;
    made.call.size = sizeof made.call;
    made.call.function_name = *callable.get();
    return made;
  }

  owned operator()(const auto&... arguments) const {
    auto result = attempt(arguments...);
    check_exception();
    return result;
  }

  /// Leaves any exception pending, for a caller that has something to finish first.
  template <class... Owned>
  [[nodiscard]] owned attempt(const Owned&... arguments) const {
    std::array<zval, sizeof...(Owned)> list{*arguments.get()...};
    owned result;
    // The engine spends the cache of a `__call` method, so each call has a copy.
    auto spent = *this;
    spent.call.params = list.data();
    spent.call.param_count = list.size();
    spent.call.retval = result.get();
    guarded([&] { zend_call_function(&spent.call, &spent.cache); });
    if (Z_ISUNDEF_P(result.get()))
      ZVAL_NULL(result.get());
    if (const zval* returned = result.get(); Z_ISREF_P(returned))
      return owned{*Z_REFVAL_P(returned)};
    return result;
  }
};

/// Raises a `ValueError` for that argument, from 1, unless it `holds`.
void require(bool holds, std::uint32_t argument, const char* otherwise);

/// As `Closure::fromCallable()`, in the scope of the PHP code that called us.
owned as_closure(const zval& callable);

/// `name` is in lower case.
owned call_method(const zval* object, std::string_view name,
                  std::initializer_list<zval> arguments = {});

inline owned call_function(std::string_view name, std::initializer_list<zval> arguments = {}) {
  return call_method(nullptr, name, arguments);
}

/// Like `foreach`, over an array or a `Traversable`. A value is never a reference.
void iterate(zval* iterable, const std::function<void(const zval* key, const zval* item)>& visit);

} // namespace troupe::php
