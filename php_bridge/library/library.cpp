#include "php_bridge/library/library.hpp"

#include "config/text.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/startup.hpp"
#include "php_bridge/winter/winter_aliases.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace troupe::php {
namespace {

struct source_file {
  std::string_view path;
  std::string_view text;
};

constexpr auto files = std::to_array<source_file>({
#include <library_files.inc>
});

struct library_class {
  const source_file* file;
  /// In lower case. The second may be empty.
  std::string key;
  std::string winter_key;
};

decltype(zend_autoload) next_autoload = nullptr;
decltype(zend_autoload) next_early_autoload = nullptr;
std::map<std::string, library_class, std::less<>> by_key;

library_class describe(const source_file& file) {
  auto key = "troupe/" + lower_case(file.path.substr(0, file.path.rfind('.')));
  std::ranges::replace(key, '/', '\\');
  constexpr std::string_view tag = "@winter ";
  const auto at = file.text.find(tag);
  if (at == std::string_view::npos || !module_settings->php.winter_aliases)
    return {&file, key, ""};
  const auto rest = file.text.substr(at + tag.size());
  return {&file, key,
          R"(flytachi\winter\kernel\)" + lower_case(rest.substr(0, rest.find_first_of(" \n")))};
}

zend_class_entry* declared(std::string_view key) {
  auto* found = zend_hash_str_find(EG(class_table), key.data(), key.size());
  return found ? Z_CE_P(found) : nullptr;
}

// An engine call.
void compile_and_run(const source_file& file) {
  // As eval() takes it, since that is how a task's thread compiles the text that it is sent.
  auto* text = new_string(file.text.substr(std::string_view{"<?php"}.size()));
  auto* name = zend_string_concat2(ZEND_STRL("troupe:"), file.path.data(), file.path.size());
  auto* code = zend_compile_string(text, ZSTR_VAL(name), ZEND_COMPILE_POSITION_AFTER_OPEN_TAG);
  zend_string_release(text);
  zend_string_release(name);
  if (!code)
    return;
  zend_execute(code, nullptr);
  zend_destroy_static_vars(code);
  destroy_op_array(code);
  efree(code);
}

zend_class_entry* on_autoload(zend_string* name, zend_string* key) {
  auto* loaded = next_autoload(name, key);
  const auto found = loaded || EG(exception) ? by_key.end() : by_key.find(view(key));
  if (found == by_key.end())
    return loaded;
  const auto& [file, own_key, winter_key] = found->second;
  if (view(key) == winter_key && has_own_winter())
    return nullptr;
  if (!declared(own_key))
    compile_and_run(*file);
  loaded = declared(own_key);
  // `catch` and type checks do not autoload, so both names come together.
  if (loaded && !winter_key.empty() && !has_own_winter() && !declared(winter_key))
    zend_register_class_alias_ex(winter_key.data(), winter_key.size(), loaded, false);
  return loaded;
}

zend_class_entry* on_early_autoload(zend_string* name, zend_string* key) {
  if (!by_key.empty() || !view(key).starts_with(R"(troupe\internal\)"))
    return next_early_autoload(name, key);
  for (const auto& file : files)
    if (describe(file).key == view(key))
      compile_and_run(file);
  return declared(view(key));
}

} // namespace

void install_library_for_preloading() {
  next_early_autoload = std::exchange(zend_autoload, on_early_autoload);
}

void install_library() {
  for (const auto& file : files) {
    const auto one = describe(file);
    by_key.emplace(one.key, one);
    if (!one.winter_key.empty())
      by_key.emplace(one.winter_key, one);
  }
  next_autoload = std::exchange(zend_autoload, on_autoload);
}

} // namespace troupe::php
