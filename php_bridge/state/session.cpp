#include "php_bridge/state/session.hpp"

#include "php_bridge/engine/context.hpp"

#include <utility>

namespace troupe::php {
namespace {

zif_handler engine_start = nullptr;

ZEND_NAMED_FUNCTION(guarded_start) {
  if (const auto* running = context::current(); !running || !running->is_task())
    return engine_start(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  zend_throw_error(nullptr, "A task cannot start a session; pass it the values that it needs");
}

} // namespace

void private_session::install() {
  engine_start = replace_function("session_start", guarded_start);
}

void private_session::swap() noexcept {
  auto& live = session_state();
  std::swap(held_, live);
  // The generator stays with the thread. A copy would make the same choice about collecting old
  // sessions in every request.
  std::swap(held_.random_state, live.random_state);
  std::swap(held_.random_seeded, live.random_seeded);
}

void private_session::inherit() const {
  auto& live = session_state();
  auto fresh = held_;
  fresh.random_state = live.random_state;
  fresh.random_seeded = live.random_seeded;

  fresh.id = fresh.session_vars = fresh.session_started_filename = nullptr;
  fresh.mod_data = nullptr;
  fresh.rfc1867_progress = nullptr;
  fresh.mod_user_implemented = fresh.mod_user_is_open = fresh.in_save_handler = false;
  fresh.define_sid = true;
  ZVAL_UNDEF(&fresh.http_session_vars);
  if (fresh.session_status == php_session_active)
    fresh.session_status = php_session_none;

  auto& user = fresh.mod_user_names;
  for (auto* callback :
       {&user.ps_open, &user.ps_close, &user.ps_read, &user.ps_write, &user.ps_destroy, &user.ps_gc,
        &user.ps_create_sid, &user.ps_validate_sid, &user.ps_update_timestamp})
    Z_TRY_ADDREF_P(callback);
  if (fresh.mod_user_class_name)
    zend_string_addref(fresh.mod_user_class_name);
  live = fresh;
}

} // namespace troupe::php
