/// What the SOAP extension keeps in its globals for the length of a call, which may wait.
/// Thread: its PHP thread, as a part of `private_state`.
#pragma once

#include "php_bridge/engine/zend.hpp"

#include <array>

namespace troupe::php {

class soap_call {
public:
  soap_call() noexcept;

  /// Call it when the engine has started. Throws `std::runtime_error` if SOAP does not fit.
  static void install();

  void swap() noexcept;

private:
  // As in ext/soap/php_soap.h, which PHP does not install.
  struct globals;

  struct faults {
    HashTable* type_map;
    int last_namespace;
    int version;
    void* description;
    const char* error_code;
    zval error_object;
  };

  struct encoding {
    void* charset;
    HashTable* class_map;
    int features;
  };

  struct references {
    int last;
    HashTable* map;
    unsigned depth;
  };

  faults faults_{};
  bool handles_errors_ = false;
  encoding encoding_{};
  references references_{};
};

} // namespace troupe::php
