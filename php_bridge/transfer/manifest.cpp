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

void add_symbols(symbol_runs& runs) {
  add_functions(buckets_since(*EG(function_table), own.written.functions), runs);
  // A task passes on the classes that it could use, whether or not it has.
  add_classes(std::span{imported_classes()}.subspan(own.written.imported_classes), runs);
  add_classes(std::span{this_class_log().classes()}.subspan(own.written.classes), runs);
  for (const auto& each : runs)
    own.composers.insert(own.composers.end(), each->composers.begin(), each->composers.end());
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
  add_symbols(segment->symbols);
  add_constants(*segment);
  if (now.autoloaders != own.written.autoloaders)
    add_autoloaders(*segment);
  own.written = now;
  own.newest = std::move(segment);
  return own.newest;
}

} // namespace troupe::php
