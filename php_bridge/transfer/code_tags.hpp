/// Gives every compiled function a name that means the same on all threads: the version of its
/// source, and its place there. The tag is in the op_array, so it survives OPcache, and a closure
/// carries a copy.
/// Thread: a PHP thread.
#pragma once

#include "actors/code/sources.hpp"
#include "php_bridge/engine/zend.hpp"

#include <span>

namespace troupe::php {

struct code_tag {
  code_version version = 0;
  /// From 1, in the order of compilation. For top-level code, the count of functions under it.
  std::uintptr_t ordinal = 0;

  bool operator==(const code_tag&) const = default;
};

void install_code_tags();

/// Zero for code that was compiled before `install_code_tags`, as preloaded code is.
code_tag tag_of(const zend_op_array& code) noexcept;

/// The tag of a method in the class's own body, or zero if it has none.
code_tag tag_of(const zend_class_entry& type) noexcept;

/// Tags the top-level code that is about to be compiled.
void tag_script() noexcept;

/// The closures and conditional functions that are written directly in `code`.
inline std::span<zend_op_array* const> inner_functions(const zend_op_array& code) noexcept {
  return {code.dynamic_func_defs, code.num_dynamic_func_defs};
}

} // namespace troupe::php
