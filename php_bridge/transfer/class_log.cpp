#include "php_bridge/transfer/class_log.hpp"

namespace troupe::php {

class_log& this_class_log() noexcept {
  thread_local class_log instance;
  return instance;
}

void class_log::clear() noexcept {
  scripts_.clear();
  classes_.clear();
  indexed_ = 0;
  if (!by_filename_.empty())
    by_filename_.clear();
  if (!sources_.empty())
    sources_.clear();
}

void class_log::note_script_with_classes(const zend_op_array& script) {
  scripts_.push_back({script.filename, tag_of(script).version});
}

void class_log::note_evaluated(const zend_op_array& script, std::string_view text) {
  const auto version = tag_of(script).version;
  if (auto& known = sources_[version]; !known)
    known = std::make_shared<const source>(
        source{version, std::string{view(script.filename)}, std::string{text}});
}

void class_log::note_autoloaded(const zend_class_entry& type, std::size_t mark) noexcept {
  if (type.type != ZEND_USER_CLASS)
    return;
  for (auto& compiled : std::span{scripts_}.subspan(mark))
    if (compiled.filename == type.info.user.filename) {
      compiled.autoloaded = true;
      return;
    }
}

source_ptr class_log::source_of(const zend_op_array& code) {
  return source_of(tag_of(code).version, code.filename);
}

source_ptr class_log::source_of(const zend_class_entry& type) {
  return type.type == ZEND_USER_CLASS ? source_of(version_of(type), type.info.user.filename)
                                      : nullptr;
}

code_version class_log::version_of(const zend_class_entry& type) {
  if (const auto version = tag_of(type).version)
    return version;
  const auto* found = script_named(type.info.user.filename);
  return found ? found->version : 0;
}

bool class_log::was_autoloaded(const zend_string* filename) {
  const auto* found = script_named(filename);
  return found && found->autoloaded;
}

const class_log::script* class_log::script_named(const zend_string* filename) {
  for (; indexed_ < scripts_.size(); ++indexed_)
    by_filename_[scripts_[indexed_].filename] = indexed_;
  const auto found = by_filename_.find(filename);
  return found == by_filename_.end() ? nullptr : &scripts_[found->second];
}

source_ptr class_log::source_of(code_version version, const zend_string* filename) {
  if (version == 0)
    return nullptr;
  auto& known = sources_[version];
  if (!known)
    known = std::make_shared<const source>(source{.version = version,
                                                  .path = std::string{view(filename)},
                                                  .autoloaded = was_autoloaded(filename)});
  return known;
}

} // namespace troupe::php
