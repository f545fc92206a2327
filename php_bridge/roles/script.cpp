#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/interrupts.hpp"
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

} // namespace

void run_script(worker& self) {
  auto& script = self.script();
  std::vector<char*> arguments;
  arguments.reserve(script.arguments.size());
  for (auto& each : script.arguments)
    arguments.push_back(each.data());
  SG(request_info).argc = static_cast<int>(arguments.size());
  SG(request_info).argv = arguments.data();
  SG(request_info).path_translated = arguments.front();

  context main{self};
  const context::entered now{main};
  {
    const engine_request engine;
    define_stream("STDIN", "php://stdin", "rb");
    define_stream("STDOUT", "php://stdout", "wb");
    define_stream("STDERR", "php://stderr", "wb");
    CG(skip_shebang) = true;
    start_time_limit();
    engine.execute(script.arguments.front());
  }
  script.exit_status = EG(exit_status);
}

} // namespace troupe::php
