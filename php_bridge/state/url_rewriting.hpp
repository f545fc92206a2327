/// What `session.use_trans_sid` and `output_add_rewrite_var()` add to a page's links, and the `SID`
/// constant. Any of them may hold a session's id.
/// Thread: its PHP thread, as a part of `private_state`.
#pragma once

#include "php_bridge/engine/zend.hpp"

extern "C" {
#include <standard/basic_functions.h>
}

#include <array>

namespace troupe::php {

class url_rewriting {
public:
  void swap() noexcept;

  /// Adds the worker script's variables. Call it once the request has its output.
  void inherit() const;

  /// Changes the engine's live globals.
  static void release();

private:
  std::array<url_adapt_state_ex_t, 2> rewriters_{};
  zend_string* sid_ = ZSTR_EMPTY_ALLOC();
};

} // namespace troupe::php
