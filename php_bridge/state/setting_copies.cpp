// Settings that a function changes, and that no ini directive holds.

#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/state/copy_on_write.hpp"
#include "php_bridge/state/session.hpp"
#include "php_bridge/state/url_rewriting.hpp"

#include <libxml/parser.h>
#include <libxml/php_libxml.h>

extern "C" {
#include <mysqli/php_mysqli_structs.h>
}

namespace troupe::php {
namespace {

int assert_globals_id = 0;

class tick_functions final : public state_copy {
public:
  tick_functions() {
    zend_llist_copy(&engine_callbacks_, &PG(tick_functions));
    if (!BG(user_tick_functions))
      return;
    list_ = static_cast<zend_llist*>(emalloc(sizeof(zend_llist)));
    zend_llist_copy(list_, BG(user_tick_functions));
    zend_llist_apply(list_, [](void* each) { add_references(*static_cast<entry*>(each)); });
  }

  void swap() noexcept override {
    std::swap(list_, BG(user_tick_functions));
    std::swap(engine_callbacks_, PG(tick_functions));
  }

  void release() override {
    zend_llist_destroy(&engine_callbacks_);
    if (list_) {
      zend_llist_destroy(list_);
      efree(list_);
    }
  }

private:
  /// As in ext/standard/basic_functions.c.
  struct entry {
    zend_fcall_info call;
    zend_fcall_info_cache target;
    bool is_running;
  };

  static void add_references(entry& copy) {
    Z_TRY_ADDREF(copy.call.function_name);
    if (copy.target.object)
      GC_ADDREF(copy.target.object);
    auto* arguments = std::exchange(copy.call.params, nullptr);
    zend_fcall_info_argp(&copy.call, std::exchange(copy.call.param_count, 0), arguments);
    copy.is_running = false;
  }

  zend_llist* list_ = nullptr;
  zend_llist engine_callbacks_{};
};

class xml_loading final : public state_copy {
public:
  xml_loading() : is_disabled_{live().entity_loader_disabled} {
    ZVAL_COPY(&stream_context_, &live().stream_context);
    if (ZEND_FCC_INITIALIZED(live().entity_loader_callback))
      zend_fcc_dup(&loader_, &live().entity_loader_callback);
  }

  void swap() noexcept override {
    std::swap(stream_context_, live().stream_context);
    std::swap(loader_, live().entity_loader_callback);
    std::swap(is_disabled_, live().entity_loader_disabled);
  }

  void release() override {
    zval_ptr_dtor(&stream_context_);
    if (ZEND_FCC_INITIALIZED(loader_))
      zend_fcc_dtor(&loader_);
  }

private:
  static zend_libxml_globals& live() noexcept {
    return *static_cast<zend_libxml_globals*>(libxml_state());
  }

  zval stream_context_{};
  zend_fcall_info_cache loader_{};
  bool is_disabled_;
};

class assert_callback final : public state_copy {
public:
  assert_callback() { ZVAL_COPY(&held_, &live()); }
  void swap() noexcept override { std::swap(held_, live()); }
  void release() override { zval_ptr_dtor(&held_); }

private:
  /// The first of the globals in ext/standard/assert.c.
  static zval& live() noexcept { return *TSRMG_BULK_STATIC(assert_globals_id, zval*); }

  zval held_{};
};

class mysqli_reporting final : public state_copy {
public:
  void swap() noexcept override { std::swap(mode_, live()); }
  void release() override {}

  /// For `mysqli_driver::$report_mode`.
  static void watch(zend_class_entry& driver) {
    create_driver = std::exchange(driver.create_object, create);
  }

private:
  static zend_long& live() noexcept {
    return static_cast<zend_mysqli_globals*>(mysqli_state())->report_mode;
  }

  static zend_object* create(zend_class_entry* type) {
    auto* made = create_driver(type);
    static const auto* const own = made->handlers;
    static const auto watching = [] {
      auto handlers = *own;
      handlers.write_property = [](zend_object* self, zend_string* name, zval* given,
                                   void** cache) {
        ensure_copy<mysqli_reporting>();
        return own->write_property(self, name, given, cache);
      };
      return handlers;
    }();
    made->handlers = &watching;
    return made;
  }

  static inline zend_object* (*create_driver)(zend_class_entry*) = nullptr;

  zend_long mode_ = live();
};

/// What a request always has, for a task that needs it after all.
class task_web_settings final : public state_copy {
public:
  static constexpr copy_owner owner = copy_owner::fiber;

  task_web_settings() {
    session_.swap();
    session_.inherit();
    session_.swap();
  }

  void swap() noexcept override {
    session_.swap();
    links_.swap();
  }

  void release() override {
    swap();
    shut_down_session();
    url_rewriting::release();
    swap();
  }

  static void ensure() {
    if (const auto* running = context::current(); running && running->is_task())
      ensure_copy<task_web_settings>();
  }

  static ZEND_NAMED_FUNCTION(call_setter) {
    if (ZEND_NUM_ARGS() > 0)
      ensure();
    call_original(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  }

private:
  private_session session_;
  url_rewriting links_;
};

} // namespace

void install_setting_copies() {
  copy_before<tick_functions>({"register_tick_function", "unregister_tick_function"});
  copy_before<xml_loading>({"libxml_set_streams_context", "libxml_set_external_entity_loader",
                            "libxml_disable_entity_loader"});

  copy_before<mysqli_reporting>({"mysqli_report"});
  if (auto* driver = find_in<zend_class_entry>(CG(class_table), "mysqli_driver"))
    mysqli_reporting::watch(*driver);

  assert_globals_id = *static_cast<const int*>(
      find_in<zend_ini_entry>(EG(ini_directives), "assert.active")->mh_arg2);
  copy_before<assert_callback>({"assert_options"});
  copy_before_directives("assert.callback", ensure_copy<assert_callback>);

  intercept({"session_name", "session_id", "session_module_name", "session_save_path",
             "session_cache_limiter", "session_cache_expire", "session_set_cookie_params",
             "session_set_save_handler", "output_add_rewrite_var"},
            task_web_settings::call_setter);
  copy_before_directives("session.", task_web_settings::ensure);
}

} // namespace troupe::php
