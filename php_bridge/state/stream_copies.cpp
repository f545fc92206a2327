// The stream wrappers and filters that a request registers, or removes.

#include "php_bridge/state/copy_on_write.hpp"

#include <standard/basic_functions.h>

extern "C" {
#include <standard/file.h>
}

namespace troupe::php {
namespace {

/// As in main/streams/userspace.c.
struct user_wrapper {
  php_stream_wrapper wrapper;
  char* protocol;
  zend_class_entry* type;
  zend_resource* resource;
};

/// As in ext/standard/user_filters.c.
struct user_filter {
  zend_class_entry* type;
  zend_string* class_name;
};

/// Null stands for the tables that PHP starts with.
HashTable* copy_of(const HashTable* table, copy_ctor_func_t copy_entry) {
  if (!table)
    return nullptr;
  auto* copy = static_cast<HashTable*>(emalloc(sizeof(HashTable)));
  zend_hash_init(copy, zend_hash_num_elements(table), nullptr, table->pDestructor, false);
  zend_hash_copy(copy, const_cast<HashTable*>(table), copy_entry);
  return copy;
}

void free_table(HashTable* table) {
  if (!table)
    return;
  zend_hash_destroy(table);
  efree(table);
}

/// Null for one of PHP's own wrappers. A table holds one reference to it.
zend_resource* resource_of(const zval* entry) noexcept {
  const auto* wrapper = static_cast<const php_stream_wrapper*>(Z_PTR_P(entry));
  const char* label = wrapper->wops->label;
  return label && std::string_view{label} == "user-space"
             ? static_cast<const user_wrapper*>(wrapper->abstract)->resource
             : nullptr;
}

class wrappers final : public state_copy {
public:
  void trade() noexcept override { std::swap(table_, FG(stream_wrappers)); }

  void release() override {
    if (!table_)
      return;
    table_->pDestructor = [](zval* entry) {
      if (auto* resource = resource_of(entry))
        zend_list_delete(resource);
    };
    free_table(table_);
  }

private:
  HashTable* table_ = copy_of(FG(stream_wrappers), [](zval* entry) {
    if (auto* resource = resource_of(entry))
      GC_ADDREF(resource);
  });
};

class filters final : public state_copy {
public:
  void trade() noexcept override {
    std::swap(factories_, FG(stream_filters));
    std::swap(classes_, BG(user_filter_map));
  }

  void release() override {
    free_table(factories_);
    free_table(classes_);
  }

private:
  HashTable* factories_ = copy_of(FG(stream_filters), nullptr);
  HashTable* classes_ = copy_of(BG(user_filter_map), [](zval* entry) {
    auto* copy = static_cast<user_filter*>(emalloc(sizeof(user_filter)));
    *copy = *static_cast<const user_filter*>(Z_PTR_P(entry));
    zend_string_addref(copy->class_name);
    Z_PTR_P(entry) = copy;
  });
};

} // namespace

void install_stream_copies() {
  copy_before<wrappers>({"stream_wrapper_register", "stream_register_wrapper",
                         "stream_wrapper_unregister", "stream_wrapper_restore"});
  copy_before<filters>({"stream_filter_register"});
}

} // namespace troupe::php
