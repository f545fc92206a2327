/// What one request or task has changed with `ini_set()`. The engine has one table of values, so
/// the changes are undone when the fiber stops running, and made again when it goes on.
/// Thread: its PHP thread, as a part of `private_state`.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <vector>

namespace troupe::php {

class ini_changes {
public:
  void enter();
  void leave();

  /// What the running fiber has changed so far joins the base.
  static void make_default();

  /// What the worker script has changed becomes the base that requests return to. This tells the
  /// engine of those changes again, and must come before the engine request ends.
  static void restore_base();

private:
  HashTable* changed_ = nullptr;
  /// In the order of `changed_`.
  std::vector<zend_string*> values_;
};

} // namespace troupe::php
