/// The scripts that an async thread has compiled, kept so that tasks can reach the code in them
/// without running their top level.
/// Request workers and scripts keep theirs too, for the callbacks of pools.
/// Thread: one such thread, inside `native`.
/// Lifetime: its engine request, whose heap holds the code.
#pragma once

#include "php_bridge/engine/tables.hpp"
#include "php_bridge/transfer/code_tags.hpp"

#include <unordered_map>
#include <vector>

namespace troupe::php {

/// This thread cannot give a task the code that its dispatcher has.
struct code_clash {
  std::string cause;
};

class unit {
public:
  unit(const zend_op_array& script, table_sizes before);

  /// A closure, or a function that is declared when control reaches it. Null if there is none.
  [[nodiscard]] zend_op_array* inner_function(std::uintptr_t ordinal) const noexcept;

  /// These do what running the declaration would. They may autoload.
  void declare_function(std::string_view key, std::uintptr_t ordinal);
  void declare_class(std::string_view key, std::uint32_t line);
  zend_class_entry* anonymous_class(std::uintptr_t method);

private:
  friend class units;

  void index(zend_op_array& code);
  void index(const zend_class_entry& type);

  zend_op_array script_;
  std::unordered_map<std::uintptr_t, zend_op_array*> inner_functions_;
  std::unordered_map<std::uintptr_t, zend_string*> anonymous_classes_;
  /// Each is the class's key, followed by the key under which it waits to be declared.
  std::vector<zval*> class_declarations_;

  /// It has top-level functions or classes, so that a second compile would be a fatal error.
  bool compiles_once_ = false;
  /// Its top level has not run, and nothing that it would declare has been declared for it.
  bool can_run_ = false;
  bool declared_for_ = false;
};

class units {
public:
  /// While it lives, PHP runs set-up code that the dispatcher has run too, and whose constants and
  /// functions are here already.
  class replay {
  public:
    explicit replay(units& loaded) noexcept;
    replay(const replay&) = delete;
    replay& operator=(const replay&) = delete;
    ~replay();

  private:
    units& loaded_;
    int reported_;
  };

  /// Compiles the source, unless this thread has. Throws `code_clash` if that version is lost.
  unit& load(const source_ptr& wanted);

  /// Runs the top level of an autoloaded file, if it has not run.
  void run_if_autoloaded(const source_ptr& wanted);

  /// From now on, including this path gives this version.
  void pin(const source_ptr& wanted) { pins_[wanted->path] = wanted; }

  /// Stand in for the compiler on an async thread.
  zend_op_array* include(zend_file_handle* file, int type);
  void retain(const zend_op_array& script, table_sizes before);

  /// The same for a thread that runs the application itself, where only a file that `load` was
  /// first to compile needs special care.
  zend_op_array* include_own(zend_file_handle* file, int type);

  /// Like `require`, in a scope of its own.
  void require(std::string_view path);

private:
  zend_op_array* compile(const source& wanted, zend_file_handle* file, int type);
  zend_op_array* include_again(unit& loaded);

  std::unordered_map<code_version, unit> by_version_;
  std::unordered_map<std::string, unit*> by_path_;
  std::unordered_map<std::string, source_ptr> pins_;
  std::size_t replays_ = 0;
  bool has_loaded_ = false;
  zend_op_array* requirer_ = nullptr;
};

units& these_units() noexcept;

} // namespace troupe::php
