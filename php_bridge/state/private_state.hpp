/// The engine state that belongs to one request or task. The engine keeps all of it per thread,
/// so the record trades places with the thread's whenever its fiber starts or stops running.
/// While the fiber runs, the record holds the state of the script that started the worker.
/// Thread: its PHP thread.
#pragma once

#include "php_bridge/state/compression.hpp"
#include "php_bridge/state/engine_state.hpp"
#include "php_bridge/state/handlers.hpp"
#include "php_bridge/state/ini_changes.hpp"
#include "php_bridge/state/libraries.hpp"
#include "php_bridge/state/session.hpp"
#include "php_bridge/state/superglobals.hpp"
#include "php_bridge/state/url_rewriting.hpp"

namespace troupe::php {

struct web_state {
  superglobals variables;
  private_session session;
  compression zlib;
  url_rewriting links;
};

class private_state {
public:
  /// A task has no `web` state, and sees the worker script's.
  explicit private_state(web_state* web) noexcept : web_{web} {}

  void enter() {
    trade();
    ini_.enter();
    engine_.announce_directory();
    if (web_)
      superglobals::catch_up();
  }

  void leave() {
    ini_.leave();
    trade();
    engine_.announce_directory();
  }

  // The rest is for the fiber itself, and may run PHP code.

  /// Starts from the time zone, working directory and session settings of the worker script.
  void begin() {
    engine_.inherit();
    libraries_.inherit();
    if (web_) {
      web_->session.inherit();
      web_->zlib.inherit();
    } else {
      engine_state::inherit_error_level();
    }
  }

  /// Apart from `begin`, so that a warning about the request's own form reaches no handler.
  void inherit_handlers() const { handlers_.inherit(); }

  /// What the fiber has set so far becomes what every later one on the thread starts from.
  void bequeath() {
    ini_changes::bequeath();
    engine_.trade_heritage();
    handlers_.trade();
    libraries_.trade();
    inherit_again();
  }

  /// For a fiber that had begun, and run no PHP code, when another called `bequeath`.
  void inherit_again() const {
    engine_.inherit_again();
    handlers::release();
    handlers_.inherit();
    libraries::release();
    libraries_.inherit();
  }

  /// Frees it all. Each part is a call of its own, since any may bail out.
  void end(auto step) {
    step(handlers::release);
    if (web_) {
      step(superglobals::release);
      step(compression::release);
      step(url_rewriting::release);
    }
    step(libraries::release);
    step(engine_state::release);
    step(zend_ini_deactivate);
  }

private:
  void trade() {
    engine_.trade();
    handlers_.trade();
    libraries_.trade();
    if (web_) {
      web_->variables.trade();
      web_->session.trade();
      web_->zlib.trade();
      web_->links.trade();
    }
  }

  engine_state engine_;
  handlers handlers_;
  libraries libraries_;
  ini_changes ini_;
  web_state* web_;
};

} // namespace troupe::php
