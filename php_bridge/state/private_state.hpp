/// The engine state that belongs to one request or task. The engine keeps all of it per thread,
/// so the record swaps places with the thread's whenever its fiber starts or stops running.
/// While the fiber runs, the record holds the state of the script that started the worker.
/// Thread: its PHP thread.
#pragma once

#include "php_bridge/state/compression.hpp"
#include "php_bridge/state/copy_on_write.hpp"
#include "php_bridge/state/engine_state.hpp"
#include "php_bridge/state/handlers.hpp"
#include "php_bridge/state/ini_changes.hpp"
#include "php_bridge/state/libraries.hpp"
#include "php_bridge/state/session.hpp"
#include "php_bridge/state/soap_call.hpp"
#include "php_bridge/state/superglobals.hpp"
#include "php_bridge/state/url_rewriting.hpp"

#include <memory>
#include <vector>

namespace troupe::php {

struct web_state {
  superglobals variables;
  private_session session;
  compression zlib;
  url_rewriting links;
};

using state_copies = std::vector<std::unique_ptr<state_copy>>;

/// What the fibers of a request, or of an async task, have in common. It goes to whichever runs.
struct family_state {
  inherited_superglobals environment{inherited_superglobals::environment};
  state_copies copies;
};

class private_state {
public:
  /// A task has no `web` state. It is `alone` on a thread that has only one request or script,
  /// whose superglobals and settings it then shares.
  private_state(web_state* web, bool alone) noexcept;

  /// Before the first `enter`, while whoever starts the fiber is still the current context.
  void prepare(std::shared_ptr<family_state>& family);

  /// That of the fiber that is running, if one is.
  [[nodiscard]] static private_state* current() noexcept { return entered_; }

  void enter();
  void leave(bool has_ended);

  // The rest is for the fiber itself, and may run PHP code.

  /// Starts from the time zone, working directory and session settings of the worker script.
  void begin();

  /// Apart from `begin`, so that a warning about the request's own form reaches no handler.
  void inherit_handlers() const { handlers_.inherit(); }

  /// See `copy_on_write.hpp`.
  void ensure_copy(const std::type_info& type, copy_owner owner, state_copy* (*make)());

  /// What the fiber has set so far becomes what every later one on the thread starts from.
  void make_default();

  /// For a fiber that had begun, and run no PHP code, when another called `make_default`.
  void inherit_again() const;

  /// Frees it all. Each part is a call of its own, since any may bail out.
  void end(auto steps, auto is_last_of_family) {
    const auto release_web_state = [&] {
      if (web_)
        steps(superglobals::release, compression::release, url_rewriting::release);
    };
    const auto release_copies = [&] {
      if (family_ && is_last_of_family()) {
        steps([this] { family_->environment.release(); });
        release(family_->copies, steps);
      }
      release(copies_, steps);
    };
    // A directive's handler may write to a copy, which must then be in place.
    steps(
        handlers::release, [this] { inherited_.release(); }, release_web_state, libraries::release,
        zend_ini_deactivate, release_copies, engine_state::release);
  }

private:
  static void release(state_copies& copies, auto steps) {
    while (!copies.empty()) {
      const auto last = take_last(copies);
      last->swap();
      steps([&] { last->release(); }, zend_ini_deactivate);
    }
  }

  static std::unique_ptr<state_copy> take_last(state_copies& copies) noexcept;
  /// All but `engine_` and `ini_`.
  void swap();

  engine_state engine_;
  handlers handlers_;
  libraries libraries_;
  soap_call soap_;
  ini_changes ini_;
  inherited_superglobals inherited_;
  web_state* web_;
  bool is_alone_;
  /// Null if it is alone.
  family_state* family_ = nullptr;
  state_copies copies_;
  bool is_copying_ = false;

  static inline thread_local private_state* entered_ = nullptr;
};

} // namespace troupe::php
