#include "php_bridge/request/end_sapi.hpp"

#include "php_bridge/engine/zend.hpp"

#include <vector>

namespace troupe::php {
namespace {

/// The application may keep a `php://input` handle, which must not outlive the body behind it.
/// Such handles are newer than the body, so the search ends there.
void close_request_body() {
  const auto* body = SG(request_info).request_body;
  if (!body)
    return;
  std::vector<zend_resource*> readers;
  void* each = nullptr;
  ZEND_HASH_REVERSE_FOREACH_PTR(&EG(regular_list), each) {
    auto* resource = static_cast<zend_resource*>(each);
    auto* stream = static_cast<php_stream*>(resource->ptr);
    if (resource->type != php_file_le_stream())
      continue;
    if (stream == body) {
      for (auto* reader : readers)
        zend_list_close(reader);
      php_stream_close(stream);
      return;
    }
    if (std::string_view{stream->ops->label} == "Input" &&
        *static_cast<php_stream**>(stream->abstract) == body)
      readers.push_back(resource);
  }
  ZEND_HASH_FOREACH_END();
}

} // namespace

void end_sapi() {
  php_output_deactivate();
  zval_ptr_dtor(&SG(callback_func));
  close_request_body();
  SG(post_read) = true;
  sapi_deactivate();
  SG(sapi_started) = true;
}

} // namespace troupe::php
