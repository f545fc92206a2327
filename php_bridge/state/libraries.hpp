/// What PHP's libraries keep from one call to the next, and a request expects to be its own: the
/// default stream context, libxml's errors, and the last errors of JSON, PCRE, dates and mysqli's
/// connects.
/// Thread: its PHP thread, as a part of `private_state`.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <array>
#include <cstddef>

namespace troupe::php {

class libraries {
public:
  void swap() noexcept;

  /// Changes the engine's live globals: they get the worker script's stream options, and collect
  /// libxml's errors if that does.
  void inherit() const;
  static void release();

private:
  php_stream_context* stream_context_ = nullptr;
  zend_llist* xml_errors_ = nullptr;
  /// Its type differs between versions of libxml.
  void (*xml_handler_)() = nullptr;
  /// An `xmlError`.
  std::array<std::byte, 88> last_xml_error_{};
  bool has_xml_error_ = false;
  int json_error_ = 0;
  int pcre_error_ = 0;
  void* date_errors_ = nullptr;
  zend_long mysqli_error_ = 0;
  char* mysqli_message_ = nullptr;
};

} // namespace troupe::php
