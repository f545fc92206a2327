#include "php_bridge/state/libraries.hpp"

#include "php_bridge/engine/extensions.hpp"

#include <libxml/parser.h>
#include <libxml/php_libxml.h>

extern "C" {
#include <json/php_json.h>
#include <mysqli/php_mysqli_structs.h>
#include <pcre/php_pcre.h>
#include <standard/file.h>
}

#include <algorithm>
#include <utility>

namespace troupe::php {
namespace {

zend_llist*& xml_errors() noexcept {
  return static_cast<zend_libxml_globals*>(libxml_state())->error_list;
}

/// Null if this PHP has no mysqli.
zend_mysqli_globals* mysqli() noexcept {
  return static_cast<zend_mysqli_globals*>(mysqli_state());
}

xmlError& last_xml_error() noexcept {
  thread_local xmlError* place = nullptr;
  return *(place ? place : place = const_cast<xmlError*>(&xmlLastError));
}

template <class Code>
void swap_code(int& held, Code& live) noexcept {
  live = static_cast<Code>(std::exchange(held, live));
}

} // namespace

void libraries::swap() noexcept {
  std::swap(stream_context_,
            TSRMG_BULK_STATIC(file_globals_id, php_file_globals*)->default_context);
  swap_code(json_error_, JSON_G(error_code));
  swap_code(pcre_error_, PCRE_G(error_code));
  date_state().last_errors =
      static_cast<timelib_error_container*>(std::exchange(date_errors_, date_state().last_errors));
  if (auto* live = mysqli()) {
    std::swap(mysqli_error_, live->error_no);
    std::swap(mysqli_message_, live->error_msg);
  }
  static_assert(sizeof(xmlError) == sizeof last_xml_error_);
  if (auto& live = last_xml_error();
      std::exchange(has_xml_error_, live.code != XML_ERR_OK) || has_xml_error_)
    std::swap_ranges(last_xml_error_.begin(), last_xml_error_.end(),
                     reinterpret_cast<std::byte*>(&live));

  // libxml has a handler exactly while there is a list for it to fill.
  if (!xml_errors_ && !xml_errors())
    return;
  std::swap(xml_errors_, xml_errors());
  auto* incoming = std::exchange(xml_handler_, reinterpret_cast<void (*)()>(xmlStructuredError));
  xmlSetStructuredErrorFunc(nullptr, reinterpret_cast<xmlStructuredErrorFunc>(incoming));
}

void libraries::inherit() const {
  if (stream_context_ && zend_hash_num_elements(Z_ARR(stream_context_->options)) > 0) {
    auto* own = FG(default_context) = php_stream_context_alloc();
    zval_ptr_dtor(&own->options);
    ZVAL_COPY(&own->options, &stream_context_->options);
  }
  if (xml_errors_) {
    xml_errors() = static_cast<zend_llist*>(emalloc(sizeof(zend_llist)));
    zend_llist_init(xml_errors(), xml_errors_->size, xml_errors_->dtor, false);
    xmlSetStructuredErrorFunc(nullptr, reinterpret_cast<xmlStructuredErrorFunc>(xml_handler_));
  }
}

void libraries::release() {
  if (auto* live = mysqli(); live && live->error_msg)
    efree(std::exchange(live->error_msg, nullptr));
  // The extension frees its errors when it has parsed a date that has none.
  if (date_state().last_errors) {
    zval now;
    php_date_instantiate(php_date_get_date_ce(), &now);
    php_date_initialize(Z_PHPDATE_P(&now), nullptr, 0, nullptr, nullptr, 0);
    zval_ptr_dtor(&now);
  }
  if (auto& last = last_xml_error(); last.code != XML_ERR_OK)
    xmlResetError(&last);
  if (auto* errors = std::exchange(xml_errors(), nullptr)) {
    xmlSetStructuredErrorFunc(nullptr, nullptr);
    zend_llist_destroy(errors);
    efree(errors);
  }
  auto& files = *TSRMG_BULK_STATIC(file_globals_id, php_file_globals*);
  if (auto* own = std::exchange(files.default_context, nullptr))
    zend_list_delete(own->res);
}

} // namespace troupe::php
