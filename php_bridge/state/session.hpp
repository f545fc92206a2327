/// A request's PHP session. It starts closed, with the worker script's settings and save handler,
/// so that many can be open on one thread.
#pragma once

#include "php_bridge/state/extensions.hpp"

namespace troupe::php {

class private_session {
public:
  /// Makes `session_start()` refuse tasks, which would all share one session. Call it when the
  /// engine starts.
  static void install();

  void trade() noexcept;

  /// Acts on the thread's side. `shut_down_session` undoes it.
  void inherit() const;

private:
  php_ps_globals held_{};
};

} // namespace troupe::php
