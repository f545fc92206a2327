/// Where the classes of this engine request came from. Every request writes it, so an entry is a
/// few words; only a request that dispatches reads it.
/// Thread: one PHP thread.
/// Lifetime: one engine request.
#pragma once

#include "php_bridge/transfer/code_tags.hpp"

#include <unordered_map>
#include <vector>

namespace troupe::php {

class class_log {
public:
  struct declared_class {
    const zend_class_entry* type;
    /// Its key in the class table, which for an alias is not its name.
    const zend_string* key;
  };

  void clear() noexcept;

  void note_script_with_classes(const zend_op_array& script);
  void note_evaluated(const zend_op_array& script, std::string_view text);
  void note_class(declared_class declared) { classes_.push_back(declared); }

  /// Take the mark before the autoloaders run.
  [[nodiscard]] std::size_t mark() const noexcept { return scripts_.size(); }
  void note_autoloaded(const zend_class_entry& type, std::size_t mark) noexcept;

  /// For a source that another thread described.
  void note_source(const source_ptr& known) { sources_[known->version] = known; }

  [[nodiscard]] const std::vector<declared_class>& classes() const noexcept { return classes_; }

  /// Zero if it is not known.
  [[nodiscard]] code_version version_of(const zend_class_entry& type);
  [[nodiscard]] bool was_autoloaded(const zend_string* filename);

  /// Null for code with no version.
  source_ptr source_of(const zend_op_array& code);
  source_ptr source_of(const zend_class_entry& type);

private:
  struct script {
    /// Only its address, which the script's classes share and keep from being reused.
    const zend_string* filename;
    code_version version;
    bool autoloaded = false;
  };

  /// Null if it has no classes.
  const script* script_named(const zend_string* filename);
  source_ptr source_of(code_version version, const zend_string* filename);

  std::vector<script> scripts_;
  std::vector<declared_class> classes_;

  std::size_t indexed_ = 0;
  std::unordered_map<const zend_string*, std::size_t> by_filename_;
  std::unordered_map<code_version, source_ptr> sources_;
};

class_log& this_class_log() noexcept;

} // namespace troupe::php
