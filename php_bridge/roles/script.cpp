#include "actors/workers/running_job.hpp"
#include "php_bridge/api/services/services.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/interrupts.hpp"
#include "php_bridge/request/log_output.hpp"
#include "php_bridge/roles/bootstrap.hpp"
#include "php_bridge/roles/engine_request.hpp"
#include "php_bridge/roles/roles.hpp"

#include <php_main.h>

#include <vector>

namespace troupe::php {
namespace {

void define_stream(std::string_view name, const char* url, const char* mode) {
  zend_constant constant{};
  auto* stream = php_stream_open_wrapper_ex(url, mode, 0, nullptr, nullptr);
  if (!stream)
    return;
  // The log and the async workers still need the descriptor when the script has ended.
  stream->flags |= PHP_STREAM_FLAG_NO_RSCR_DTOR_CLOSE;
  php_stream_to_zval(stream, &constant.value);
  Z_CONSTANT_FLAGS(constant.value) = 0;
  constant.name = zend_string_init_interned(name.data(), name.size(), false);
  zend_register_constant(&constant);
}

/// As the command line would run it. Returns its exit status.
int run_with(std::vector<std::string> words, auto body) {
  std::vector<char*> arguments;
  arguments.reserve(words.size());
  for (auto& each : words)
    arguments.push_back(each.data());
  SG(request_info).argc = static_cast<int>(arguments.size());
  SG(request_info).argv = arguments.data();
  SG(request_info).path_translated = arguments.front();
  EG(exit_status) = 0;
  {
    const engine_request engine;
    define_stream("STDIN", "php://stdin", "rb");
    define_stream("STDOUT", "php://stdout", "wb");
    define_stream("STDERR", "php://stderr", "wb");
    CG(skip_shebang) = true;
    start_time_limit();
    body(engine);
  }
  return EG(exit_status);
}

class service_context final : public context {
public:
  service_context(worker& home, std::shared_ptr<job> given)
      : context{home}, run_{std::static_pointer_cast<service_run>(std::move(given))} {}

  void run() {
    const entered now{*this};
    const auto& what = run_->what();
    if (!run_->begin(*this))
      return home().end_job();
    current_service_run() = run_;
    const log_output printed{home().common().config.log_prefix() + run_->title()};
    auto words = what.arguments;
    words.insert(words.begin(), what.script.empty() ? what.class_name : what.script.native());
    const int status = run_with(std::move(words), [&](const engine_request& engine) {
      if (!what.script.empty())
        return engine.execute(what.script);
      // A stop may have cut the bootstrap short.
      if (run_bootstrap(engine) && !run_->now().is_stopping)
        std::ignore = call_library(R"(Troupe\Services\Internal\Launcher::run)", what.class_name,
                                   run_->slot());
    });
    current_service_run().reset();
    home().end_job();
    run_->end(/*has_failed=*/status != 0);
  }

private:
  // A reset of OPcache is what retires such a thread.
  void on_deadline_near() override {
    run_->stop();
    if (const auto& adopted = current_service_run())
      adopted->stop();
  }

  std::shared_ptr<service_run> run_;
  running_job running_{*run_};
};

} // namespace

void run_script(worker& self) {
  auto& script = self.script();
  context main{self};
  const context::entered now{main};
  script.exit_status = run_with(script.arguments, [&](const engine_request& engine) {
    engine.execute(script.arguments.front());
  });
}

void run_services(worker& self) {
  // The defaults of `troupe run`.
  PG(register_argc_argv) = true;
  PG(output_buffering) = 0;
  PG(html_errors) = false;
  context between_runs{self};
  self.serve(1, [&](std::shared_ptr<job> work) { service_context{self, std::move(work)}.run(); });
}

} // namespace troupe::php
