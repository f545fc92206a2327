// A child process gets its caller's environment and working directory, and only the descriptors
// that were meant for it. PHP opens files and sockets without close-on-exec, so a child would
// otherwise keep other requests' connections open, and their sessions locked.

#include "actors/process/child_process.hpp"
#include "actors/process/libc.hpp"
#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/extensions.hpp"
#include "php_bridge/process/process.hpp"

#include <spawn.h>
#include <unistd.h>

#include <set>

namespace troupe::php {
namespace {

using spawner = decltype(posix_spawn);

zif_handler engine_proc_open = nullptr;

/// The argument of the `proc_open()` that is running, counted from 1. Null if there is none.
zval* proc_open_argument(uint32_t position) noexcept {
  auto* frame = EG(current_execute_data);
  if (!frame || !frame->func || frame->func->type != ZEND_INTERNAL_FUNCTION ||
      view(frame->func->common.function_name) != "proc_open" ||
      ZEND_CALL_NUM_ARGS(frame) < position)
    return nullptr;
  auto* given = ZEND_CALL_ARG(frame, position);
  return Z_TYPE_P(given) == IS_NULL ? nullptr : given;
}

constexpr uint32_t descriptors_argument = 2;
constexpr uint32_t directory_argument = 4;

/// The engine's working directory is not the process's.
ZEND_NAMED_FUNCTION(proc_open_from_here) {
  auto* directory = proc_open_argument(directory_argument);
  if (directory && Z_TYPE_P(directory) == IS_STRING && !view(Z_STR_P(directory)).starts_with('/')) {
    const auto& here = directory_state();
    auto* whole = zend_string_concat3(here.cwd, here.cwd_length, "/", 1, Z_STRVAL_P(directory),
                                      Z_STRLEN_P(directory));
    zval_ptr_dtor(directory);
    ZVAL_STR(directory, whole);
  }
  engine_proc_open(INTERNAL_FUNCTION_PARAM_PASSTHRU);
}

int close_the_rest(posix_spawn_file_actions_t& actions) {
  std::set<int> kept{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  if (auto* wanted = proc_open_argument(descriptors_argument)) {
    zend_ulong index = 0;
    ZEND_HASH_FOREACH_NUM_KEY(Z_ARR_P(wanted), index) {
      kept.insert(static_cast<int>(index));
    }
    ZEND_HASH_FOREACH_END();
  }
  return close_all_but(kept, actions);
}

int spawn(spawner* libc_spawn, pid_t* child, const char* program,
          const posix_spawn_file_actions_t* given, const posix_spawnattr_t* attributes,
          char* const* arguments, char* const* environment) {
  if (!context::current() || !given)
    return libc_spawn(child, program, given, attributes, arguments, environment);

  auto& actions = const_cast<posix_spawn_file_actions_t&>(*given);
  if (const int error = close_the_rest(actions))
    return error;
  if (const char* here = directory_state().cwd;
      !proc_open_argument(directory_argument) && here && access(here, X_OK) == 0)
    posix_spawn_file_actions_addchdir_np(&actions, here);
  return libc_spawn(child, program, &actions, attributes, arguments,
                    environment == environ ? child_environment{}.get() : environment);
}

} // namespace

void install_clean_children() {
  engine_proc_open = replace_function("proc_open", proc_open_from_here);
}

} // namespace troupe::php

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

using namespace troupe;
using namespace troupe::php;

extern "C" int posix_spawn(pid_t* child, const char* path,
                           const posix_spawn_file_actions_t* actions,
                           const posix_spawnattr_t* attributes, char* const arguments[],
                           char* const environment[]) {
  return spawn(from_libc<spawner>("posix_spawn"), child, path, actions, attributes, arguments,
               environment);
}

extern "C" int posix_spawnp(pid_t* child, const char* name,
                            const posix_spawn_file_actions_t* actions,
                            const posix_spawnattr_t* attributes, char* const arguments[],
                            char* const environment[]) {
  return spawn(from_libc<spawner>("posix_spawnp"), child, find_program(name).c_str(), actions,
               attributes, arguments, environment);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
