// The stream wrappers and filters that a request registers or removes, and the directory that it
// opened last.

#include "php_bridge/engine/context.hpp"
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

void free_copy(HashTable* table) {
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
  void swap() noexcept override { std::swap(table_, FG(stream_wrappers)); }

  void release() override {
    if (!table_)
      return;
    table_->pDestructor = [](zval* entry) {
      if (auto* resource = resource_of(entry))
        zend_list_delete(resource);
    };
    free_copy(table_);
  }

private:
  HashTable* table_ = copy_of(FG(stream_wrappers), [](zval* entry) {
    if (auto* resource = resource_of(entry))
      GC_ADDREF(resource);
  });
};

class filters final : public state_copy {
public:
  void swap() noexcept override {
    std::swap(factories_, FG(stream_filters));
    std::swap(classes_, BG(user_filter_map));
  }

  void release() override {
    free_copy(factories_);
    free_copy(classes_);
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

/// What `readdir()` and the like take when they are given no handle. PHP's own is out of reach.
class last_directory final : public state_copy {
public:
  void swap() noexcept override { std::swap(held_, live); }
  void release() override { zval_ptr_dtor(&held_); }

  static ZEND_NAMED_FUNCTION(open) {
    call_with_copy<last_directory>(INTERNAL_FUNCTION_PARAM_PASSTHRU);
    const zval* handle =
        Z_TYPE_P(return_value) == IS_OBJECT ? OBJ_PROP_NUM(Z_OBJ_P(return_value), 1) : return_value;
    if (is_private() && Z_TYPE_P(handle) == IS_RESOURCE) {
      zval_ptr_dtor(&live);
      ZVAL_COPY(&live, handle);
    }
  }

  static ZEND_NAMED_FUNCTION(use) {
    if (!is_private() ||
        (ZEND_NUM_ARGS() > 0 && Z_TYPE_P(ZEND_CALL_ARG(execute_data, 1)) != IS_NULL))
      return call_original(INTERNAL_FUNCTION_PARAM_PASSTHRU);
    if (Z_ISUNDEF(live))
      return zend_type_error("No resource supplied");
    zend_call_known_function(EX(func), nullptr, nullptr, return_value, 1, &live, nullptr);
  }

private:
  static bool is_private() noexcept {
    auto* running = context::current();
    return running && running->share().settings && !running->is_worker_script();
  }

  static inline thread_local zval live{};

  zval held_{};
};

} // namespace

void install_stream_copies() {
  copy_before<wrappers>({"stream_wrapper_register", "stream_register_wrapper",
                         "stream_wrapper_unregister", "stream_wrapper_restore"});
  copy_before<filters>({"stream_filter_register"});
  intercept({"opendir", "dir"}, last_directory::open);
  intercept({"readdir", "rewinddir", "closedir"}, last_directory::use);
}

} // namespace troupe::php
