#include "php_bridge/transfer/units.hpp"

#include "actors/workers/worker.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/transfer/class_log.hpp"
#include "php_bridge/transfer/edits.hpp"
#include "php_bridge/transfer/tracking.hpp"

#include <zend_closures.h>
#include <zend_inheritance.h>

namespace troupe::php {
namespace {

/// Another owner of the same opcodes.
zend_op_array share(const zend_op_array& script) noexcept {
  auto copy = script;
  if (copy.refcount)
    ++*copy.refcount;
  ZEND_MAP_PTR_INIT(copy.run_time_cache, nullptr);
  return copy;
}

void discard(zend_op_array* script) {
  guarded([&] {
    destroy_op_array(script);
    efree(script);
  });
}

zend_op_array* compile_text(std::string_view text, const char* path,
                            decltype(zend_compile_string) compiler) {
  zend_op_array* script = nullptr;
  guarded([&] {
    auto* const code = new_string(text);
    script = compiler(code, path, ZEND_COMPILE_POSITION_AFTER_OPEN_TAG);
    zend_string_release(code);
  });
  check_exception();
  return script;
}

/// Compiles as if the file held `kept`, and leaves OPcache out of it.
zend_op_array* compile_kept(const kept_text& kept) {
  zend_op_array* script = nullptr;
  const table_sizes before;
  guarded([&] {
    zend_file_handle file;
    zend_stream_init_filename(&file, kept.path.c_str());
    file.opened_path = new_string(kept.path);
    file.len = kept.text.size();
    file.buf = static_cast<char*>(ecalloc(1, file.len + ZEND_MMAP_AHEAD));
    kept.text.copy(file.buf, file.len);
    const bool skipped = std::exchange(CG(skip_shebang), kept.skips_shebang);
    script = compile_file(&file, ZEND_REQUIRE);
    CG(skip_shebang) = skipped;
    zend_destroy_file_handle(&file);
  });
  if (script && zend_hash_num_elements(CG(class_table)) != before.classes)
    this_class_log().note_script_with_classes(*script);
  return script;
}

/// No other fiber may meet a declaration that is half done.
void link_class(auto call) {
  const thread_hold alone;
  guarded(call);
  check_exception();
}

std::string resolved_path(const zend_file_handle& file) {
  if (file.opened_path)
    return std::string{view(file.opened_path)};
  owned resolved;
  guarded([&] {
    if (auto* const path = zend_resolve_path(file.filename))
      ZVAL_STR(resolved.get(), path);
  });
  return std::string{view(Z_ISUNDEF_P(resolved.get()) ? file.filename : Z_STR_P(resolved.get()))};
}

} // namespace

unit::unit(const zend_op_array& script, table_sizes before) : script_{share(script)} {
  index(script_);
  for (const auto& entry : buckets_since(*CG(function_table), before.functions))
    if (auto* const function = user_function(entry);
        function && tag_of(*function).version == tag_of(script).version) {
      compiles_once_ = true;
      index(*function);
    }
  for (const auto& entry : buckets_since(*CG(class_table), before.classes))
    if (const auto* type = user_class(entry);
        type && zend_string_equals(type->info.user.filename, script.filename)) {
      compiles_once_ |= (type->ce_flags & ZEND_ACC_TOP_LEVEL) != 0;
      if (type->ce_flags & ZEND_ACC_ANON_CLASS)
        anonymous_classes_[tag_of(*type).ordinal] = entry.key;
      index(*type);
    }
}

void unit::index(zend_op_array& code) {
  if (tag_of(code).version != tag_of(script_).version)
    return; // It is inherited.
  for (const auto& step : std::span{code.opcodes, code.last})
    if (step.opcode == ZEND_DECLARE_CLASS || step.opcode == ZEND_DECLARE_CLASS_DELAYED)
      class_declarations_.push_back(RT_CONSTANT(&step, step.op1));
  for (auto* const inner : inner_functions(code)) {
    inner_functions_[tag_of(*inner).ordinal] = inner;
    index(*inner);
  }
}

void unit::index(const zend_class_entry& type) {
  for_each_method(type, [this](zend_op_array& method) { index(method); });
}

zend_op_array* unit::inner_function(std::uintptr_t ordinal) const noexcept {
  const auto found = inner_functions_.find(ordinal);
  return found == inner_functions_.end() ? nullptr : found->second;
}

void unit::declare_function(std::string_view key, std::uintptr_t ordinal) {
  auto* const function = inner_function(ordinal);
  if (!function)
    return;
  can_run_ = false;
  declared_for_ = true;
  guarded([&] {
    zval name;
    ZVAL_STR(&name, new_string(key));
    do_bind_function(reinterpret_cast<zend_function*>(function), &name);
    zval_ptr_dtor_str(&name);
  });
}

void unit::declare_class(std::string_view key, std::uint32_t line) {
  for (auto* const names : class_declarations_) {
    if (view(Z_STR(names[0])) != key)
      continue;
    auto* const slot = zend_hash_find(EG(class_table), Z_STR(names[1]));
    if (!slot || Z_CE_P(slot)->info.user.line_start != line)
      continue;
    can_run_ = false;
    declared_for_ = true;
    link_class([&] { zend_bind_class_in_slot(slot, names, nullptr); });
    return;
  }
}

zend_class_entry* unit::anonymous_class(std::uintptr_t method) {
  const auto found = anonymous_classes_.find(method);
  if (found == anonymous_classes_.end())
    return nullptr;
  auto* const key = found->second;
  auto* type = find_in<zend_class_entry>(EG(class_table), view(key));
  if (!(type->ce_flags & ZEND_ACC_LINKED))
    link_class([&] { type = zend_do_link_class(type, nullptr, key); });
  return type;
}

units& these_units() noexcept {
  thread_local units instance;
  return instance;
}

unit& units::load(const source_ptr& wanted) {
  if (const auto found = by_version_.find(wanted->version); found != by_version_.end())
    return found->second;

  // Compiling a second version would declare its functions again, which is a fatal error.
  if (const auto held = by_path_.find(wanted->path);
      held != by_path_.end() && held->second->compiles_once_ &&
      context::current()->home().kind() != role::async)
    throw code_clash{wanted->path + " has changed, and this thread has another version"};

  this_class_log().note_source(wanted);
  zend_op_array* script = nullptr;
  if (wanted->evaluated) {
    script = compile_text(*wanted->evaluated, wanted->path.c_str(), zend_compile_string);
  } else {
    const bool was_included =
        zend_hash_str_exists(&EG(included_files), wanted->path.data(), wanted->path.size());
    zend_file_handle file;
    guarded([&] { zend_stream_init_filename(&file, wanted->path.c_str()); });
    script = compile(*wanted, &file, ZEND_INCLUDE);
    guarded([&] {
      zend_destroy_file_handle(&file);
      if (script && context::current()->home().kind() == role::async)
        zend_hash_add_empty_element(&EG(included_files), script->filename);
      else if (script && !was_included) // The application may yet `require_once` it.
        zend_hash_del(&EG(included_files), script->filename);
    });
    check_exception();
  }
  if (script)
    discard(script);

  const auto found = by_version_.find(wanted->version);
  if (found == by_version_.end())
    throw code_clash{wanted->path + " has changed since the dispatcher loaded it"};
  found->second.can_run_ = true;
  has_loaded_ = true;
  return found->second;
}

zend_op_array* units::compile(const source& wanted, zend_file_handle* file, int type) {
  const table_sizes before;
  const auto kept = find_text(wanted.version);
  zend_op_array* script = nullptr;
  if (kept && (!is_latest(wanted) || version_on_disk(wanted.path) != wanted.version))
    script = compile_kept(*kept);
  else
    guarded([&] { script = compile_and_note(file, type); });
  if (script)
    retain(*script, before);
  return script;
}

zend_op_array* units::include(zend_file_handle* file, int type) {
  const auto path = resolved_path(*file);
  const auto pinned = pins_.find(path);
  if (const auto loaded = by_path_.find(path); loaded != by_path_.end())
    if (auto* const script = include_again(*loaded->second))
      return script;
  if (pinned != pins_.end())
    return compile(*source_ptr{pinned->second}, file, type);
  return include_own(file, type);
}

zend_op_array* units::include_own(zend_file_handle* file, int type) {
  if (has_loaded_)
    if (const auto loaded = by_path_.find(resolved_path(*file));
        loaded != by_path_.end() && loaded->second->can_run_)
      if (auto* const script = include_again(*loaded->second))
        return script;
  const table_sizes before;
  zend_op_array* script = nullptr;
  guarded([&] { script = compile_and_note(file, type); });
  if (script)
    retain(*script, before);
  return script;
}

// Null if the file is to be compiled again, as PHP would.
zend_op_array* units::include_again(unit& loaded) {
  const bool replaying = replays_ > 0;
  if (loaded.can_run_ && (loaded.compiles_once_ || replaying)) {
    loaded.can_run_ = false;
    zend_op_array* script = nullptr;
    guarded([&] { script = static_cast<zend_op_array*>(emalloc(sizeof(zend_op_array))); });
    *script = share(loaded.script_);
    return script;
  }
  if (loaded.compiles_once_ || (loaded.declared_for_ && replaying))
    return compile_text("return 1;", ZSTR_VAL(loaded.script_.filename), compile_string);
  return nullptr;
}

void units::retain(const zend_op_array& script, table_sizes before) {
  const auto version = tag_of(script).version;
  if (!has_declarations(script, before) || by_version_.contains(version))
    return;
  auto& added = by_version_.try_emplace(version, script, before).first->second;
  if (script.type == ZEND_EVAL_CODE)
    return;
  const std::string path{view(script.filename)};
  by_path_[path] = &added;
  if (added.compiles_once_)
    watch_for_edits(path, version);
}

void units::run_if_autoloaded(const source_ptr& wanted) {
  auto& loaded = load(wanted);
  if (!wanted->autoloaded || !loaded.can_run_)
    return;
  by_path_[wanted->path] = &loaded;
  const thread_hold alone;
  const replay again{*this};
  require(wanted->path);
}

void units::require(std::string_view path) {
  if (!requirer_)
    requirer_ = compile_text("static function () { require func_get_arg(0); };", "async worker",
                             compile_string);
  owned closure;
  guarded([&] {
    zend_create_closure(closure.get(),
                        reinterpret_cast<zend_function*>(inner_functions(*requirer_).front()),
                        nullptr, nullptr, nullptr);
  });
  guarded([&] {
    zval argument;
    zval result;
    ZVAL_STR(&argument, new_string(path));
    call_user_function(nullptr, nullptr, closure.get(), &result, 1, &argument);
    zval_ptr_dtor_str(&argument);
  });
  check_exception();
}

units::replay::replay(units& loaded) noexcept : loaded_{loaded}, reported_{EG(error_reporting)} {
  ++loaded_.replays_;
  EG(error_reporting) &= ~E_WARNING; // Defining a constant again is one.
}

units::replay::~replay() {
  --loaded_.replays_;
  EG(error_reporting) = reported_;
}

} // namespace troupe::php
