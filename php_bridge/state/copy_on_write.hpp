/// State that few requests change, such as the stream wrappers or the seed of `mt_rand()`. A fiber
/// reads its thread's until it is about to change it, and only then gets a copy. So the others pay
/// nothing for it at a switch.
/// Thread: `copy_before` on the main one, once the engine has started; the rest on a PHP thread.
#pragma once

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/intercept.hpp"

#include <memory>
#include <typeinfo>

namespace troupe::php {

/// A request's settings hold for its executor tasks too, as they do in classic mode.
enum class copy_owner : bool { family, fiber };

/// It is made holding a copy of the thread's state.
class state_copy {
public:
  state_copy() = default;
  state_copy(const state_copy&) = delete;
  state_copy& operator=(const state_copy&) = delete;
  virtual ~state_copy() = default;

  /// A subclass that each fiber must have to itself hides this.
  static constexpr copy_owner owner = copy_owner::family;

  /// Swaps what it holds with what the engine is using.
  virtual void swap() noexcept = 0;

  /// Frees what it holds, which may run PHP code.
  virtual void release() = 0;
};

/// Gives the running fiber a copy, unless it has one of this type. Outside a fiber it does nothing.
void ensure_copy(const std::type_info& type, copy_owner owner, state_copy* (*make)());

template <class Copy>
void ensure_copy() {
  ensure_copy(typeid(Copy), Copy::owner, []() -> state_copy* { return new Copy; });
}

template <class Copy>
ZEND_NAMED_FUNCTION(call_with_copy) {
  ensure_copy<Copy>();
  call_original(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

template <class Copy>
void copy_before(std::initializer_list<std::string_view> functions) {
  intercept(functions, call_with_copy<Copy>);
}

/// For functions that only read when they have no argument.
template <class Copy>
void copy_before_setters(std::initializer_list<std::string_view> functions) {
  intercept(functions, [](INTERNAL_FUNCTION_PARAMETERS) {
    (ZEND_NUM_ARGS() > 0 ? call_with_copy<Copy> : call_original)(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  });
}

/// For `ini_set()` of a directive whose name starts so.
void copy_before_directives(std::string_view prefix, void (*ensure)());

/// Sets all of this up, for the state in each of the files that the rest name.
void install_state_copies();
void install_stream_copies();
void install_encoding_copies();
void install_setting_copies();
void install_error_copies();

} // namespace troupe::php
