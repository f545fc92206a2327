#include "php_bridge/transfer/symbols.hpp"

#include "php_bridge/engine/tables.hpp"

#include <array>
#include <atomic>

namespace troupe::php {
namespace {

constexpr std::size_t run_length = 128;
/// About 5 MB. To forget them only costs describing them again.
constexpr std::size_t most_runs = 256;

/// Each by all that its description depends on.
thread_local std::unordered_map<std::string, std::shared_ptr<const symbol_run>> known_runs;

std::shared_ptr<symbol_run> new_run() {
  static std::atomic<std::uint64_t> runs = 0;
  return std::make_shared<symbol_run>(++runs);
}

template <class... Number>
void append_numbers(std::string& to, Number... each) {
  const std::array<std::uint64_t, sizeof...(Number)> words{each...};
  to.append(reinterpret_cast<const char*>(words.data()), sizeof words);
}

// A version is of a file's path and text, so with an ordinal it decides the name.
void identify(const Bucket& entry, std::string& into) {
  if (const auto* function = user_function(entry)) {
    const auto [version, ordinal] = tag_of(*function);
    append_numbers(into, version, ordinal, this_class_log().was_autoloaded(function->filename));
  }
}

void identify(const class_log::declared_class& declared, std::string& into) {
  const auto& [type, key] = declared;
  if (type->type != ZEND_USER_CLASS)
    return;
  auto& log = this_class_log();
  append_numbers(into, log.version_of(*type), type->info.user.line_start,
                 log.was_autoloaded(type->info.user.filename), ZSTR_LEN(key), ZSTR_LEN(type->name));
  into.append(view(key)).append(view(type->name));
}

void describe(const Bucket& entry, symbol_run& into) {
  if (const auto* function = user_function(entry))
    if (auto code = this_class_log().source_of(*function))
      into.functions.push_back(
          {std::string{view(entry.key)}, std::move(code), tag_of(*function).ordinal});
}

void describe(const class_log::declared_class& declared, symbol_run& into) {
  const auto& [type, key] = declared;
  auto code = this_class_log().source_of(*type);
  if (!code)
    return;
  const bool is_own_name = zend_string_equals_ci(key, type->name);
  if (auto composer = as_composer(*type, *code))
    into.composers.push_back(std::move(*composer));
  into.classes.push_back({std::string{view(key)}, std::move(code), type->info.user.line_start,
                          std::string{is_own_name ? "" : view(type->name)}});
}

template <class Symbol>
void add_runs(std::span<const Symbol> left, char kind, symbol_runs& into) {
  for (std::string identity; !left.empty();) {
    const auto next = left.first(std::min(run_length, left.size()));
    left = left.subspan(next.size());
    identity = kind;
    for (const auto& each : next)
      identify(each, identity);
    if (const auto found = known_runs.find(identity); found != known_runs.end()) {
      into.push_back(found->second);
      continue;
    }
    auto made = new_run();
    for (const auto& each : next)
      describe(each, *made);
    if (known_runs.size() >= most_runs)
      known_runs.clear();
    into.push_back(known_runs[identity] = std::move(made));
  }
}

} // namespace

void add_functions(std::span<const Bucket> declared, symbol_runs& into) {
  add_runs(declared, 'f', into);
}

void add_classes(std::span<const class_log::declared_class> declared, symbol_runs& into) {
  add_runs(declared, 'c', into);
}

void add_classes(std::span<const class_entry* const> imported, symbol_runs& into) {
  if (imported.empty())
    return;
  auto made = new_run();
  for (const auto* each : imported)
    made->classes.push_back(*each);
  into.push_back(std::move(made));
}

} // namespace troupe::php
