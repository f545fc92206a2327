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
  if (type.type != ZEND_USER_CLASS)
    return nullptr;
  const auto* filename = type.info.user.filename;
  if (const auto version = tag_of(type).version)
    return source_of(version, filename);
  index_scripts();
  const auto found = by_filename_.find(filename);
  return found == by_filename_.end() ? nullptr
                                     : source_of(scripts_[found->second].version, filename);
}

void class_log::index_scripts() {
  for (; indexed_ < scripts_.size(); ++indexed_)
    by_filename_[scripts_[indexed_].filename] = indexed_;
}

source_ptr class_log::source_of(code_version version, const zend_string* filename) {
  if (version == 0)
    return nullptr;
  auto& known = sources_[version];
  if (!known) {
    index_scripts();
    const auto found = by_filename_.find(filename);
    known = std::make_shared<const source>(
        source{.version = version,
               .path = std::string{view(filename)},
               .autoloaded = found != by_filename_.end() && scripts_[found->second].autoloaded});
  }
  return known;
}

} // namespace troupe::php
