#include "php_bridge/state/url_rewriting.hpp"

#include <zend_smart_str.h>

#include <utility>

namespace troupe::php {
namespace {

std::array<url_adapt_state_ex_t*, 2> live_rewriters() noexcept {
  auto& basic = *TSRMG_BULK_STATIC(basic_globals_id, php_basic_globals*);
  return {&basic.url_adapt_session_ex, &basic.url_adapt_output_ex};
}

/// It exists once any request on the thread has started a session.
zval* live_sid() noexcept {
  auto* constant = zend_hash_str_find_ptr(EG(zend_constants), ZEND_STRL("SID"));
  return constant && Z_TYPE(static_cast<zend_constant*>(constant)->value) == IS_STRING &&
                 (ZEND_CONSTANT_FLAGS(static_cast<zend_constant*>(constant)) & CONST_DEPRECATED)
             ? &static_cast<zend_constant*>(constant)->value
             : nullptr;
}

} // namespace

void url_rewriting::swap() noexcept {
  auto* held = rewriters_.data();
  for (auto* live : live_rewriters()) {
    if (held->active || live->active) {
      // The tags to rewrite come from ini, which is swapped on its own.
      held->tags = live->tags;
      std::swap(*held, *live);
    }
    ++held;
  }
  // The rest of that zval holds the constant's flags.
  if (auto* sid = live_sid()) {
    auto* incoming = std::exchange(sid_, Z_STR_P(sid));
    ZVAL_STR(sid, incoming);
  }
}

void url_rewriting::inherit() const {
  const auto& scripts = rewriters_.back();
  if (!scripts.active)
    return;
  // This starts the output handler.
  php_url_scanner_add_var("", 0, "", 0, false);
  php_url_scanner_reset_vars();
  smart_str_append_smart_str(&BG(url_adapt_output_ex).url_app,
                             const_cast<smart_str*>(&scripts.url_app));
  smart_str_append_smart_str(&BG(url_adapt_output_ex).form_app,
                             const_cast<smart_str*>(&scripts.form_app));
}

void url_rewriting::release() {
  for (auto* live : live_rewriters())
    if (std::exchange(live->active, 0))
      for (auto* text : {&live->tag, &live->arg, &live->val, &live->buf, &live->result,
                         &live->form_app, &live->url_app, &live->attr_val})
        smart_str_free(text);
  if (auto* sid = live_sid()) {
    zval_ptr_dtor(sid);
    ZVAL_EMPTY_STRING(sid);
  }
}

} // namespace troupe::php
