/// Finds the #[Async] methods in a syntax tree, and what is wrong with their signatures.
/// Thread: any. It only reads the tree.
#pragma once

#include "php_bridge/api/attributes/source_check.hpp"
#include "php_bridge/engine/zend.hpp"

#include <vector>

namespace troupe::php {

struct async_method {
  zend_ast_decl* declaration;
  bool returns_future;
};

struct method_scan {
  /// Those that have no fault.
  std::vector<async_method> methods;
  std::vector<source_fault> faults;
};

[[nodiscard]] method_scan scan_async_methods(zend_ast* script);

} // namespace troupe::php
