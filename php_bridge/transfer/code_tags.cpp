#include "php_bridge/transfer/code_tags.hpp"

#include "php_bridge/engine/slots.hpp"
#include "php_bridge/engine/tables.hpp"

#include <zend_extensions.h>

namespace troupe::php {
namespace {

constexpr auto extension_name = "Troupe";

int version_slot = -1;
int ordinal_slot = -1;

void set_tag(zend_op_array& code, code_tag tag) noexcept {
  code.reserved[version_slot] = reinterpret_cast<void*>(tag.version);
  code.reserved[ordinal_slot] = reinterpret_cast<void*>(tag.ordinal);
}

/// The compiler makes functions in its arena, and top-level code on the heap.
bool is_function(const zend_op_array* code) noexcept {
#ifdef ZEND_TRACK_ARENA_ALLOC
  return CG(arena) && CG(arena)->ptr != CG(arena)->ptrs && CG(arena)->ptr[-1] == code;
#else
  const auto address = reinterpret_cast<std::uintptr_t>(code);
  return address > reinterpret_cast<std::uintptr_t>(CG(arena)) &&
         address < reinterpret_cast<std::uintptr_t>(CG(arena)->end);
#endif
}

// The counter is in the script's own tag, since compiles nest and may bail out.
void tag_function(zend_op_array* code) noexcept {
  if (!is_function(code))
    return;
  const auto* context = &CG(context);
  while (context->op_array && context->op_array->function_name)
    context = context->prev;
  if (!context->op_array)
    return;
  auto tag = tag_of(*context->op_array);
  ++tag.ordinal;
  set_tag(*context->op_array, tag);
  set_tag(*code, tag);
}

} // namespace

void install_code_tags() {
  version_slot = own_slots().first;
  ordinal_slot = own_slots().second;
  zend_extension tagger{};
  tagger.name = extension_name;
  tagger.version = TROUPE_VERSION;
  tagger.author = extension_name;
  tagger.URL = "";
  tagger.copyright = "";
  tagger.op_array_ctor = tag_function;
  zend_register_extension(&tagger, nullptr);
}

code_tag tag_of(const zend_op_array& code) noexcept {
  return {reinterpret_cast<code_version>(code.reserved[version_slot]),
          reinterpret_cast<std::uintptr_t>(code.reserved[ordinal_slot])};
}

code_tag tag_of(const zend_class_entry& type) noexcept {
  for (const auto& entry : buckets(type.function_table))
    if (const auto* method = user_function(entry);
        method && method->scope == &type && !(method->fn_flags & ZEND_ACC_TRAIT_CLONE))
      return tag_of(*method);
  return {};
}

void tag_script() noexcept {
  std::string_view text;
  if (const auto* file = LANG_SCNG(yy_in))
    text = {file->buf, file->len};
  else
    text = {reinterpret_cast<const char*>(LANG_SCNG(yy_start)),
            reinterpret_cast<const char*>(LANG_SCNG(yy_limit))};
  auto& script = *CG(active_op_array);
  set_tag(script, {version_of(view(script.filename), text), 0});
}

} // namespace troupe::php
