#include "php_bridge/winter/winter_aliases.hpp"

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/engine/tables.hpp"

#include <algorithm>
#include <atomic>
#include <vector>

namespace troupe::php {
namespace {

constexpr std::string_view winter_namespace = R"(Flytachi\Winter\Kernel\)";

/// The engine counts on its classes keeping their places in the table. So an alias is hidden by
/// giving its entry a key that no name has.
struct alias {
  zend_string* name;
  zend_string* key;
  zend_string* hidden_key;
};

struct request_state {
  bool hidden = false;
  bool withdrawn = false;
  /// Whether an autoloader may have Winter's classes, and has not been asked.
  bool should_ask = false;
  bool has_other_winter_classes = false;
  /// How many calls of `without_aliases` are running.
  int depth = 0;
};

std::vector<alias> aliases;
/// Until some file names Winter, there is nothing to do. Most applications never get further.
std::atomic<bool> is_mentioned = false;
thread_local request_state here;

zend_ast_process_t next_ast_process = nullptr;
decltype(zend_compile_file) next_compile_file = nullptr;
decltype(zend_compile_string) next_compile_string = nullptr;
zif_handler next_opcache_compile_file = nullptr;
zif_handler next_register_autoloader = nullptr;

zend_string* intern(std::string_view text) {
  return zend_string_init_interned(text.data(), text.size(), true);
}

void change_keys(zend_string* alias::*from, zend_string* alias::*to) noexcept {
  for (const auto& each : aliases)
    if (auto* entry = zend_hash_find(CG(class_table), each.*from))
      zend_hash_set_bucket_key(CG(class_table), reinterpret_cast<Bucket*>(entry), each.*to);
}

void hide() noexcept {
  if (!std::exchange(here.hidden, true))
    change_keys(&alias::key, &alias::hidden_key);
}

void show_unless_taken() noexcept {
  here.withdrawn = here.withdrawn || std::ranges::any_of(aliases, [](const alias& each) {
                     return zend_hash_exists(CG(class_table), each.key);
                   });
  here.hidden = here.withdrawn;
  if (!here.withdrawn)
    change_keys(&alias::hidden_key, &alias::key);
}

/// A class that is bound only when its file runs is in the table already, under another key.
void note_classes_since(std::uint32_t count) noexcept {
  for (const auto& entry : buckets_since(*CG(class_table), count)) {
    const auto* type = user_class(entry);
    if (!type || !(type->ce_flags & ZEND_ACC_TOP_LEVEL) ||
        !view(type->name).starts_with(winter_namespace))
      continue;
    if (std::ranges::count(aliases, view(type->name), [](alias each) { return view(each.name); }))
      here.withdrawn = true;
    // An autoloader may have learnt its directories only after it was registered.
    else if (!std::exchange(here.has_other_winter_classes, true))
      here.should_ask = true;
  }
}

/// The application's own classes can then be declared. And compiled code, which OPcache gives to
/// other requests, is never bound to an alias.
void without_aliases(auto call) {
  const auto classes = zend_hash_num_elements(CG(class_table));
  if (is_mentioned)
    hide();
  ++here.depth;
  const bool returned = survives(call);
  --here.depth;
  if (here.hidden && !here.withdrawn) {
    if (returned)
      note_classes_since(classes);
    if (here.depth == 0)
      show_unless_taken();
  }
  if (!returned)
    throw bailout{};
}

/// The application did not ask for these classes, so it hears nothing of an autoloader that warns,
/// throws, prints or exits when it lacks one.
void ask_for_winter(zend_fcall_info_cache& autoloader) {
  const thread_hold alone;
  without_aliases([&] {
    zend_error_handling handling;
    zend_replace_error_handling(EH_THROW, nullptr, &handling);
    const bool is_buffered = !OG(running) && php_output_start_default() == SUCCESS;
    for (auto each = aliases.begin(); each != aliases.end() && !here.withdrawn; ++each) {
      zval name;
      ZVAL_INTERNED_STR(&name, each->name);
      zend_call_known_fcc(&autoloader, nullptr, 1, &name, nullptr);
      zend_clear_exception();
    }
    if (is_buffered)
      php_output_discard();
    zend_restore_error_handling(&handling);
  });
}

bool can_ask() noexcept {
  return is_mentioned && !here.hidden && here.depth == 0 && !EG(exception) && context::current();
}

void compile(auto call) noexcept {
  native([&] {
    without_aliases(call);
    if (!can_ask() || !std::exchange(here.should_ask, false))
      return;
    zend_fcall_info_cache every_autoloader{};
    every_autoloader.function_handler =
        find_in<zend_function>(CG(function_table), "spl_autoload_call");
    if (every_autoloader.function_handler)
      ask_for_winter(every_autoloader);
  });
}

void on_ast(zend_ast* script) {
  const auto* text = reinterpret_cast<const char*>(LANG_SCNG(yy_start));
  const auto* end = reinterpret_cast<const char*>(LANG_SCNG(yy_limit));
  if (is_mentioned || zend_memnistr(text, ZEND_STRL("flytachi"), end)) {
    is_mentioned = true;
    // Preloading has no context, and comes before `watch_for_winter`.
    if (here.depth > 0 || !context::current())
      hide();
  }
  if (next_ast_process)
    next_ast_process(script);
}

zend_op_array* on_compile_file(zend_file_handle* file, int type) {
  zend_op_array* script = nullptr;
  compile([&] { script = next_compile_file(file, type); });
  return script;
}

zend_op_array* on_compile_string(zend_string* text, const char* filename,
                                 zend_compile_position position) {
  zend_op_array* script = nullptr;
  compile([&] { script = next_compile_string(text, filename, position); });
  return script;
}

void ZEND_FASTCALL on_opcache_compile_file(INTERNAL_FUNCTION_PARAMETERS) {
  compile([&] { next_opcache_compile_file(INTERNAL_FUNCTION_PARAM_PASSTHRU); });
}

void ZEND_FASTCALL on_register_autoloader(INTERNAL_FUNCTION_PARAMETERS) {
  next_register_autoloader(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  zend_fcall_info_cache added{};
  if (can_ask() && ZEND_NUM_ARGS() > 0 &&
      zend_is_callable_ex(ZEND_CALL_ARG(execute_data, 1), nullptr,
                          IS_CALLABLE_SUPPRESS_DEPRECATIONS, nullptr, &added, nullptr))
    native([&] { ask_for_winter(added); });
  else
    here.should_ask = true;
  zend_release_fcall_info_cache(&added);
}

} // namespace

zend_class_entry* with_winter_alias(zend_class_entry* type, std::string_view name) {
  if (!module_settings->php.winter_aliases)
    return type;
  if (aliases.empty())
    next_ast_process = std::exchange(zend_ast_process, on_ast);
  auto* whole = intern(std::string{winter_namespace}.append(
      name.empty() ? view(type->name).substr(sizeof "Troupe") : name));
  const auto key = key_of(whole);
  aliases.push_back({whole, intern(key), intern('\0' + key)});
  zend_register_class_alias_ex(key.data(), key.size(), type, true);
  return type;
}

void watch_for_winter() {
  if (aliases.empty())
    return;
  // A file that an earlier process compiled is never read.
  if (const char* directory = INI_STR("opcache.file_cache"); directory && *directory != '\0')
    is_mentioned = true;
  next_compile_file = std::exchange(zend_compile_file, on_compile_file);
  next_compile_string = std::exchange(zend_compile_string, on_compile_string);
  next_opcache_compile_file = replace_function("opcache_compile_file", on_opcache_compile_file);
  next_register_autoloader = replace_function("spl_autoload_register", on_register_autoloader);
}

void restore_winter_aliases() noexcept {
  here = {};
  if (is_mentioned && zend_hash_exists(CG(class_table), aliases.front().hidden_key))
    show_unless_taken();
}

bool has_own_winter() noexcept {
  return here.withdrawn;
}

void withdraw_winter_aliases() noexcept {
  hide();
  here.withdrawn = true;
}

} // namespace troupe::php
