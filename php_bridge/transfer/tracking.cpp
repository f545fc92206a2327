#include "php_bridge/transfer/tracking.hpp"

#include "php_bridge/engine/waiting.hpp"
#include "php_bridge/transfer/autoloaders.hpp"
#include "php_bridge/transfer/calls.hpp"
#include "php_bridge/transfer/class_log.hpp"
#include "php_bridge/transfer/code_import.hpp"
#include "php_bridge/transfer/constant_uses.hpp"
#include "php_bridge/transfer/manifest.hpp"
#include "php_bridge/transfer/units.hpp"

#include <zend_observer.h>

namespace troupe::php {
namespace {

enum class duty : std::uint8_t {
  none,
  dispatches,
  /// It also keeps what it compiles, to find the callbacks of pools that other threads made.
  keeps_code,
  runs_tasks,
};

thread_local duty thread_duty = duty::none;

decltype(zend_compile_file) next_compile_file = nullptr;
decltype(zend_compile_string) next_compile_string = nullptr;
zend_ast_process_t next_ast_process = nullptr;
decltype(zend_autoload) next_autoload = nullptr;

bool added_classes(table_sizes before) noexcept {
  return zend_hash_num_elements(CG(class_table)) != before.classes;
}

void on_ast(zend_ast* script) {
  tag_script();
  if (thread_duty != duty::none)
    note_constant_uses(script);
  if (next_ast_process)
    next_ast_process(script);
}

zend_op_array* on_compile_file(zend_file_handle* file, int type) {
  if (thread_duty == duty::none)
    return next_compile_file(file, type);
  if (thread_duty == duty::dispatches)
    return compile_and_note(file, type);
  zend_op_array* script = nullptr;
  native([&] {
    script = thread_duty == duty::runs_tasks ? these_units().include(file, type)
                                             : these_units().include_own(file, type);
  });
  return script;
}

zend_op_array* on_compile_string(zend_string* text, const char* filename,
                                 zend_compile_position position) {
  const table_sizes before;
  auto* const script = next_compile_string(text, filename, position);
  if (!script || thread_duty == duty::none || !has_declarations(*script, before))
    return script;
  if (added_classes(before))
    this_class_log().note_script_with_classes(*script);
  this_class_log().note_evaluated(*script, view(text));
  if (thread_duty != duty::dispatches)
    these_units().retain(*script, before);
  return script;
}

void on_class(zend_class_entry* type, zend_string* key) {
  if (thread_duty != duty::none)
    this_class_log().note_class({type, key});
}

zend_class_entry* on_autoload(zend_string* name, zend_string* key) {
  zend_class_entry* type = nullptr;
  if (thread_duty == duty::runs_tasks)
    native([&] { type = declare_imported_class(view(key)); });
  if (type || EG(exception))
    return type;
  const auto mark = this_class_log().mark();
  type = next_autoload(name, key);
  if (type)
    this_class_log().note_autoloaded(*type, mark);
  return type;
}

} // namespace

bool has_declarations(const zend_op_array& script, table_sizes before) noexcept {
  return tag_of(script).ordinal > 0 || added_classes(before);
}

zend_op_array* compile_and_note(zend_file_handle* file, int type) {
  const table_sizes before;
  auto* const script = next_compile_file(file, type);
  if (!script)
    return nullptr;
  if (added_classes(before))
    this_class_log().note_script_with_classes(*script);
  // On a hit in OPcache nothing was read, and the text was kept when it was.
  if (file->buf && has_declarations(*script, before))
    keep_text(tag_of(*script).version, {std::string{view(script->filename)},
                                        std::string{file->buf, file->len}, CG(skip_shebang)});
  return script;
}

void install_code_tracking() {
  install_code_tags();
  watch_autoloaders();
  zend_observer_class_linked_register(on_class);
  next_ast_process = std::exchange(zend_ast_process, on_ast);
  next_compile_file = std::exchange(zend_compile_file, on_compile_file);
  next_compile_string = std::exchange(zend_compile_string, on_compile_string);
  next_autoload = std::exchange(zend_autoload, on_autoload);
}

void begin_code_tracking(bool runs_tasks) {
  const auto& config = this_worker().common().config;
  const bool is_request_worker = this_worker().kind() == role::request;
  if (config.async.workers == 0 && !(is_request_worker && config.php.worker_mode))
    return;
  if (runs_tasks)
    thread_duty = duty::runs_tasks;
  else
    thread_duty =
        is_request_worker && !config.php.worker_mode ? duty::dispatches : duty::keeps_code;
  // Or else the constants at hand would decide which branches are compiled, and so the ordinals.
  CG(compiler_options) |= ZEND_COMPILE_NO_CONSTANT_SUBSTITUTION;
  this_class_log().clear();
  begin_manifest();
}

void end_code_tracking() {
  restart_manifest();
  forget_closure_code();
}

} // namespace troupe::php
