#include "php_bridge/transfer/manifest.hpp"

#include "php_bridge/engine/tables.hpp"
#include "php_bridge/transfer/class_log.hpp"
#include "php_bridge/transfer/code_import.hpp"
#include "php_bridge/transfer/values.hpp"
#include "php_bridge/winter/winter_aliases.hpp"

#include <atomic>

namespace troupe::php {
namespace {

/// How far each list of declarations has been read. They only grow.
struct progress {
  std::uint32_t functions = 0;
  std::uint32_t constants = 0;
  std::size_t classes = 0;
  std::size_t imported_classes = 0;
  std::uint64_t autoloaders = 0;

  bool operator==(const progress&) const = default;
};

struct writer {
  progress at_start;
  progress written;
  std::vector<autoloader> composers;
  std::shared_ptr<const manifest> newest;
};

thread_local writer own;
std::atomic<std::uint64_t> chains = 0;

progress progress_now() noexcept {
  return {zend_hash_num_elements(EG(function_table)), zend_hash_num_elements(EG(zend_constants)),
          this_class_log().classes().size(), imported_classes().size(), autoloader_changes()};
}

void add_functions(manifest& segment) {
  const auto added = buckets_since(*EG(function_table), own.written.functions);
  segment.functions.reserve(added.size());
  for (const auto& entry : added)
    if (const auto* function = user_function(entry))
      if (auto code = this_class_log().source_of(*function))
        segment.functions.push_back(
            {std::string{view(entry.key)}, std::move(code), tag_of(*function).ordinal});
}

void add_classes(manifest& segment) {
  // A task passes on the classes that it could use, whether or not it has.
  for (const auto* imported : std::span{imported_classes()}.subspan(own.written.imported_classes))
    segment.classes.push_back(*imported);

  const auto added = std::span{this_class_log().classes()}.subspan(own.written.classes);
  segment.classes.reserve(segment.classes.size() + added.size());
  for (const auto& [type, key] : added) {
    auto code = this_class_log().source_of(*type);
    if (!code)
      continue;
    const bool is_own_name = zend_string_equals_ci(key, type->name);
    if (auto composer = as_composer(*type, *code))
      own.composers.push_back(std::move(*composer));
    segment.classes.push_back({std::string{view(key)}, std::move(code), type->info.user.line_start,
                               std::string{is_own_name ? "" : view(type->name)}});
  }
}

void add_constants(manifest& segment) {
  for (const auto& entry : buckets_since(*EG(zend_constants), own.written.constants)) {
    const auto* constant = static_cast<const zend_constant*>(Z_PTR(entry.val));
    if (Z_ISUNDEF(entry.val) || ZEND_CONSTANT_MODULE_NUMBER(constant) != PHP_USER_CONSTANT)
      continue;
    constant_entry packed{std::string{view(entry.key)}, std::string{view(constant->name)}};
    if (!encode(constant->value, packed.content))
      segment.constants.push_back(std::move(packed));
  }
}

void add_autoloaders(manifest& segment) {
  auto& all = segment.autoloaders.emplace(own.composers);
  std::ranges::move(pack_autoloaders(), std::back_inserter(all));
}

} // namespace

// A long chain would overflow a fiber's stack if each segment destroyed the next.
manifest::~manifest() {
  for (auto next = std::move(earlier); next.use_count() == 1;)
    next = std::exchange(next->earlier, nullptr);
}

void begin_manifest() noexcept {
  own.at_start = progress_now();
  restart_manifest();
}

void restart_manifest() noexcept {
  own.written = own.at_start;
  own.composers.clear();
  own.newest.reset();
}

const std::shared_ptr<const manifest>& current_manifest() {
  const auto now = progress_now();
  if (own.newest && now == own.written)
    return own.newest;

  auto segment = std::make_shared<manifest>();
  segment->chain = own.newest ? own.newest->chain : ++chains;
  segment->length = own.newest ? own.newest->length + 1 : 1;
  segment->earlier = own.newest;
  segment->has_own_winter = has_own_winter();
  add_functions(*segment);
  add_classes(*segment);
  add_constants(*segment);
  if (now.autoloaders != own.written.autoloaders)
    add_autoloaders(*segment);
  own.written = now;
  own.newest = std::move(segment);
  return own.newest;
}

} // namespace troupe::php
