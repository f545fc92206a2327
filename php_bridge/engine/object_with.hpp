/// Gives the objects of a PHP class a C++ `Content`, which begins and ends with each of them.
/// Thread: `attach_to` while the engine starts; the rest on the object's.
#pragma once

#include "php_bridge/engine/boundary.hpp"

#include <memory>

namespace troupe::php {

template <class Content>
class object_with {
public:
  /// Its objects cannot be cloned or compared, unless the caller changes the handlers, which all
  /// classes with this `Content` share.
  static zend_object_handlers& attach_to(zend_class_entry* type) noexcept {
    handlers_ = std_object_handlers;
    handlers_.offset = offset;
    handlers_.free_obj = destroy;
    handlers_.clone_obj = nullptr;
    handlers_.compare = zend_objects_not_comparable;
    type->create_object = create;
    type->default_object_handlers = &handlers_;
    return handlers_;
  }

  /// An engine call: it may bail out.
  static zend_object* create(zend_class_entry* type) {
    auto* const memory = static_cast<char*>(zend_object_alloc(offset + sizeof(zend_object), type));
    std::construct_at(reinterpret_cast<Content*>(memory));
    auto* const object = reinterpret_cast<zend_object*>(memory + offset);
    zend_object_std_init(object, type);
    object_properties_init(object, type);
    return object;
  }

  [[nodiscard]] static bool is(const zend_object* object) noexcept {
    return object->handlers == &handlers_;
  }

  [[nodiscard]] static Content& of(zend_object* object) noexcept {
    return *reinterpret_cast<Content*>(reinterpret_cast<char*>(object) - offset);
  }

  static void destroy(zend_object* object) {
    std::destroy_at(&of(object));
    zend_object_std_dtor(object);
  }

private:
  static_assert(alignof(Content) <= ZEND_MM_ALIGNMENT);
  static constexpr int offset = ZEND_MM_ALIGNED_SIZE(sizeof(Content));

  static inline zend_object_handlers handlers_;
};

} // namespace troupe::php
