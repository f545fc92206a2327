#include "php_bridge/embed/embed.hpp"

#include "actors/process/held_descriptors.hpp"
#include "actors/process/process_state.hpp"
#include "actors/process/sqlite_locks.hpp"
#include "actors/process/umask.hpp"
#include "actors/supervisor/faults.hpp"
#include "actors/workers/worker.hpp"
#include "php_bridge/embed/module.hpp"
#include "php_bridge/engine/autoload.hpp"
#include "php_bridge/engine/backtrace.hpp"
#include "php_bridge/engine/collector.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/engine/fiber.hpp"
#include "php_bridge/engine/huge_pages.hpp"
#include "php_bridge/engine/interrupts.hpp"
#include "php_bridge/engine/opcache.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/hooks/hooks.hpp"
#include "php_bridge/ini/command_ini.hpp"
#include "php_bridge/ini/directives.hpp"
#include "php_bridge/ini/ini_files.hpp"
#include "php_bridge/ini/session_directory.hpp"
#include "php_bridge/ini/site_ini.hpp"
#include "php_bridge/library/library.hpp"
#include "php_bridge/process/process.hpp"
#include "php_bridge/request/sapi.hpp"
#include "php_bridge/request/uploads.hpp"
#include "php_bridge/roles/roles.hpp"
#include "php_bridge/roles/xdebug.hpp"
#include "php_bridge/state/compression.hpp"
#include "php_bridge/state/copy_on_write.hpp"
#include "php_bridge/state/session.hpp"
#include "php_bridge/state/soap_call.hpp"
#include "php_bridge/tracing/tracing.hpp"
#include "php_bridge/transfer/calls.hpp"
#include "php_bridge/winter/winter_aliases.hpp"

#include <php_main.h>

#include <future>
#include <stdexcept>

ZEND_TSRMLS_CACHE_DEFINE()

namespace troupe::php {
namespace {

/// For its life, the calling thread has its own copy of the engine's globals.
class engine_thread {
public:
  engine_thread() {
    ts_resource(0);
    ZEND_TSRMLS_CACHE_UPDATE();
    // PHP leaves what it knows of the locale unset on every thread but the first.
    zend_update_current_locale();
  }
  engine_thread(const engine_thread&) = delete;
  engine_thread& operator=(const engine_thread&) = delete;

  // The engine closes persistent connections, and frees its float buffers, only at its own end.
  ~engine_thread() {
    zend_hash_graceful_reverse_destroy(&EG(persistent_list));
    zend_shutdown_strtod();
    ts_free_thread();
  }
};

class embedded_php final : public engine {
public:
  embedded_php(const settings& config, purpose use) : use_{use}, sapi_{describe_sapi(use)} {
    php_tsrm_startup();
    ZEND_TSRMLS_CACHE_UPDATE();
    sapi_startup(&sapi_);
    give_directives(sapi_, config, use);
    if (use == purpose::serve)
      choose_session_directory();
    module_settings = &config;
    if (use == purpose::serve)
      leave_out_pcntl();
    if (php_module_startup(&sapi_, &troupe_module) != SUCCESS)
      throw std::runtime_error{"PHP did not start; the lines above say why"};

    find_extensions();
    fiber::install();
    watch_collector();
    private_session::install();
    compression::install();
    soap_call::install();
    uploads::install();
    install_opcache_hooks();
    watch_for_winter();
    install_code_tracking();
    install_library();
    install_autoload_guard();
    install_tracing(config);
    install_hooks();
    guard_sqlite_locks();
    install_state_copies();
    install_private_process();
    xdebug::install();
    if (use == purpose::serve) {
      install_refusals();
      give_opcache_huge_pages();
    } else {
      install_signal_delivery();
    }
  }

  ~embedded_php() override {
    php_module_shutdown();
    sapi_shutdown();
    tsrm_shutdown();
  }

  void run(worker& self) override {
    separate_umask();
    const auto& config = self.common().config;
    start_process_state(config.php.environment);
    choose_hooks(config);
    const engine_thread known;
    try {
      if (use_ == purpose::serve && !config.name.empty())
        apply_site_ini(config);
    } catch (const std::runtime_error& failure) {
      return self.fail(failure.what());
    }
    play_role(self);
  }

  void locate(code_position& found) const noexcept override {
    auto* const running = context::current();
    if (!running)
      return;
    found.request_id.assign(running->logged_request_id());
    if (const auto* request = running->incoming())
      found.file.assign(request->script_filename);
    if (const auto* file =
            zend_is_compiling() ? zend_get_compiled_filename() : zend_get_executed_filename_ex()) {
      found.file.assign(view(file));
      found.line = zend_is_compiling() ? zend_get_compiled_lineno() : zend_get_executed_lineno();
    }
  }

  [[nodiscard]] call_stack interrupted_code() const override {
    constexpr std::size_t most_frames = 256;
    return is_between_opcodes() ? stack_from(EG(current_execute_data), most_frames) : call_stack{};
  }

private:
  static void play_role(worker& self) {
    const on_fault free_heap{[heap = is_zend_mm() ? zend_mm_get_heap() : nullptr] {
      if (heap)
        zend_mm_shutdown(heap, /*full_shutdown=*/true, /*silent=*/true);
    }};
    const held_descriptors descriptors;
    self.on_poll_request([flag = &EG(vm_interrupt)] { zend_atomic_bool_store_ex(flag, true); });

    if (self.kind() == role::script)
      run_script(self);
    else if (self.kind() == role::async)
      run_tasks(self);
    else if (self.kind() == role::job)
      run_jobs(self);
    else if (self.kind() == role::service)
      run_services(self);
    else if (self.common().config.php.worker_mode)
      run_worker_script(self);
    else
      run_classic_requests(self);

    self.on_poll_request({});
  }

  purpose use_;
  sapi_module_struct sapi_;
};

} // namespace

std::unique_ptr<engine> embed(const settings& config, purpose use) {
  refuse_unsafe_extensions(config.php.ini, "php.ini");
  drop_command_ini();
  auto started = std::make_unique<embedded_php>(config, use);
  check_ini_files_and_extensions(config);
  check_directives(config);
  // Only a directive's own handler knows what it takes.
  for (const auto& site : config.sites)
    std::async(std::launch::async, [&] {
      const engine_thread known;
      apply_site_directives(site);
    }).get();
  return started;
}

std::string version() {
  return PHP_VERSION;
}

} // namespace troupe::php
