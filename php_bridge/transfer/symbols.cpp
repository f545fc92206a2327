#include "php_bridge/transfer/symbols.hpp"

#include "php_bridge/engine/opcache.hpp"
#include "php_bridge/engine/tables.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace troupe::php {
namespace {

constexpr std::size_t run_length = 128;
/// About 5 MB. To forget them only costs describing them again.
constexpr std::size_t most_runs = 256;

/// Each by all that its description depends on.
thread_local std::unordered_map<std::string, std::shared_ptr<const symbol_run>> known_runs;

struct cached_file {
  const zend_string* name;
  bool was_autoloaded;
};

/// A run whose symbols are all in OPcache's shared memory.
struct cached_run {
  std::shared_ptr<const symbol_run> run;
  std::vector<cached_file> files{};
};

/// Each by the era and its symbols' addresses, so that finding one reads none of that memory.
thread_local std::unordered_map<std::string, cached_run> cached_runs;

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

const void* address_of(const Bucket& entry) noexcept {
  return Z_ISUNDEF(entry.val) ? nullptr : Z_PTR(entry.val);
}

class_log::declared_class address_of(const class_log::declared_class& declared) noexcept {
  return declared;
}

/// Null unless the symbol is in OPcache's shared memory.
const zend_string* cached_file_of(const Bucket& entry) noexcept {
  const auto* function = user_function(entry);
  return function && (function->fn_flags & ZEND_ACC_IMMUTABLE) ? function->filename : nullptr;
}

const zend_string* cached_file_of(const class_log::declared_class& declared) noexcept {
  const auto& [type, key] = declared;
  return type->type == ZEND_USER_CLASS && (type->ce_flags & ZEND_ACC_IMMUTABLE) &&
                 ZSTR_IS_INTERNED(key) && (GC_FLAGS(key) & IS_STR_PERMANENT)
             ? type->info.user.filename
             : nullptr;
}

template <class Symbol>
std::shared_ptr<const symbol_run> find_or_describe(std::span<const Symbol> symbols, char kind) {
  std::string identity{kind};
  for (const auto& each : symbols)
    identify(each, identity);
  if (const auto found = known_runs.find(identity); found != known_runs.end())
    return found->second;
  auto made = new_run();
  for (const auto& each : symbols)
    describe(each, *made);
  if (known_runs.size() >= most_runs)
    known_runs.clear();
  return known_runs[identity] = std::move(made);
}

template <class Symbol>
std::string addresses_of(std::span<const Symbol> symbols, char kind, std::uint64_t era) {
  std::array<decltype(address_of(symbols.front())), run_length> addresses{};
  std::ranges::transform(symbols, addresses.begin(), [](auto& each) { return address_of(each); });
  std::string key{kind};
  append_numbers(key, era);
  key.append(reinterpret_cast<const char*>(addresses.data()), symbols.size() * sizeof addresses[0]);
  return key;
}

template <class Symbol>
void remember_if_cached(std::span<const Symbol> symbols, std::string key, cached_run made) {
  for (const auto& each : symbols) {
    const auto* file = cached_file_of(each);
    if (!file)
      return;
    if (made.files.empty() || made.files.back().name != file)
      made.files.push_back({file, this_class_log().was_autoloaded(file)});
  }
  if (cached_runs.size() >= most_runs)
    cached_runs.clear();
  cached_runs[std::move(key)] = std::move(made);
}

bool was_loaded_alike(const cached_file& file) {
  return this_class_log().was_autoloaded(file.name) == file.was_autoloaded;
}

template <class Symbol>
std::shared_ptr<const symbol_run> run_of(std::span<const Symbol> symbols, char kind) {
  const auto era = opcache_era();
  if (!era)
    return find_or_describe(symbols, kind);
  auto key = addresses_of(symbols, kind, *era);
  if (const auto found = cached_runs.find(key);
      found != cached_runs.end() && std::ranges::all_of(found->second.files, was_loaded_alike))
    return found->second.run;
  auto run = find_or_describe(symbols, kind);
  remember_if_cached(symbols, std::move(key), {run});
  return run;
}

template <class Symbol>
void add_runs(std::span<const Symbol> left, char kind, symbol_runs& into) {
  while (!left.empty()) {
    const auto next = left.first(std::min(run_length, left.size()));
    left = left.subspan(next.size());
    into.push_back(run_of(next, kind));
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
