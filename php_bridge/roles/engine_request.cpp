#include "php_bridge/roles/engine_request.hpp"

#include "php_bridge/engine/fatal.hpp"

#include <php_main.h>

namespace troupe::php {

engine_request::engine_request() : started_{php_request_startup() == SUCCESS} {
  PG(during_request_startup) = false;
}

engine_request::~engine_request() {
  disclose_damage();
  php_request_shutdown(nullptr);
  SG(server_context) = nullptr;
  SG(request_info) = {};
}

void engine_request::execute(const std::string& path) const {
  if (!started_)
    return;
  zend_file_handle file;
  zend_stream_init_filename(&file, path.c_str());
  file.primary_script = true;
  php_execute_script(&file);
  zend_destroy_file_handle(&file);
}

} // namespace troupe::php
