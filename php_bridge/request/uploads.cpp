#include "php_bridge/request/uploads.hpp"

#include "php_bridge/engine/zend.hpp"
#include "php_bridge/request/request.hpp"

#include <rfc1867.h>
#include <unistd.h>

namespace troupe::php {
namespace {

decltype(php_rfc1867_callback) inner_callback = nullptr;

zend_result on_upload_event(unsigned event, void* about, void** extra) {
  if (auto* http = static_cast<request*>(SG(server_context));
      http && event == MULTIPART_EVENT_FILE_END) {
    if (const char* path = static_cast<multipart_event_file_end*>(about)->temp_filename)
      http->uploaded_files().add(path);
  }
  return inner_callback ? inner_callback(event, about, extra) : SUCCESS;
}

} // namespace

void uploads::install() {
  inner_callback = std::exchange(php_rfc1867_callback, on_upload_event);
}

void uploads::run() {
  for (const auto& each : paths_)
    ::unlink(each.c_str());
}

} // namespace troupe::php
