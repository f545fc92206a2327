/// The functions and classes of a manifest, in runs. Classic requests declare much the same again
/// and again, so a thread describes each run once, and an async thread reads it once.
/// Thread: the functions on a PHP thread; a run on any.
#pragma once

#include "php_bridge/transfer/autoloaders.hpp"
#include "php_bridge/transfer/class_log.hpp"

namespace troupe::php {

struct function_entry {
  std::string key;
  source_ptr code;
  std::uintptr_t ordinal = 0;
};

struct class_entry {
  std::string key;
  source_ptr code;
  /// Tells apart the declarations of one name in one source.
  std::uint32_t line = 0;
  /// For an alias, the class that it stands for.
  std::string original{};
};

struct symbol_run {
  /// Unique in the process.
  std::uint64_t id = 0;
  std::vector<function_entry> functions{};
  std::vector<class_entry> classes{};
  /// Among those classes.
  std::vector<autoloader> composers{};
};

using symbol_runs = std::vector<std::shared_ptr<const symbol_run>>;

void add_functions(std::span<const Bucket> declared, symbol_runs& into);
void add_classes(std::span<const class_log::declared_class> declared, symbol_runs& into);
void add_classes(std::span<const class_entry* const> imported, symbol_runs& into);

} // namespace troupe::php
