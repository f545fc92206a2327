/// A request's PHP session. It starts closed, with the worker script's settings and save handler,
/// so that many can be open on one thread.
/// Thread: its PHP thread, as a part of `private_state`.
#pragma once

#include "php_bridge/engine/extensions.hpp"

namespace troupe::php {

class private_session {
public:
  /// Makes `session_start()` refuse tasks, which would all share one session. Call it when the
  /// engine starts.
  static void install();

  void swap() noexcept;

  /// Changes the engine's live globals. `shut_down_session` undoes it.
  void inherit() const;

private:
  php_ps_globals held_{};
};

} // namespace troupe::php
