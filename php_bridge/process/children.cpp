// A child process gets its caller's environment and working directory, and only the descriptors
// that were meant for it. PHP opens files and sockets without close-on-exec, so a child would
// otherwise keep other requests' connections open, and their sessions locked.

#include "php_bridge/engine/boundary.hpp"
#include "php_bridge/engine/context.hpp"
#include "php_bridge/engine/libc.hpp"
#include "php_bridge/process/process.hpp"
#include "php_bridge/state/extensions.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <map>
#include <set>

namespace troupe::php {
namespace {

using spawner = decltype(posix_spawn);

zif_handler engine_proc_open = nullptr;

/// The streams that `popen` has given out on this thread.
thread_local std::map<std::FILE*, pid_t> piped_children;

/// What `execve` takes for the current context's environment.
class child_environment {
public:
  child_environment() {
    for (auto& line : lines_)
      pointers_.push_back(line.data());
    pointers_.push_back(nullptr);
  }

  [[nodiscard]] char* const* get() const noexcept { return pointers_.data(); }

private:
  std::vector<std::string> lines_ = environment_lines();
  std::vector<char*> pointers_;
};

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
  for (int each = 0; each < *kept.rbegin(); ++each)
    if (!kept.contains(each))
      if (const int error = posix_spawn_file_actions_addclose(&actions, each))
        return error;
  return posix_spawn_file_actions_addclosefrom_np(&actions, *kept.rbegin() + 1);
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

/// `posix_spawnp` would search the process's PATH. A name that is not found is left as it is.
std::string find_program(const std::string& name) {
  const char* path = getenv("PATH");
  if (!path || name.find('/') != std::string::npos)
    return name;
  for (std::string_view rest = path; !rest.empty();) {
    const auto directory = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(rest.size(), directory.size() + 1));
    auto candidate = std::string{directory}.append("/").append(name);
    if (struct stat status{}; directory.starts_with('/') && stat(candidate.c_str(), &status) == 0 &&
                              S_ISREG(status.st_mode) && access(candidate.c_str(), X_OK) == 0)
      return candidate;
  }
  return name;
}

std::FILE* open_piped_child(const char* command, std::string_view mode) {
  const bool reads = mode.starts_with('r');
  std::array<int, 2> ends{};
  if (!reads && !mode.starts_with('w'))
    errno = EINVAL;
  else if (pipe2(ends.data(), O_CLOEXEC) == 0) {
    const auto [ours, theirs] = reads ? std::pair{ends[0], ends[1]} : std::pair{ends[1], ends[0]};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, theirs, reads ? STDOUT_FILENO : STDIN_FILENO);
    const auto arguments = std::to_array<const char*>({"sh", "-c", command, nullptr});
    pid_t child = 0;
    const int error = posix_spawn(&child, "/bin/sh", &actions, nullptr,
                                  const_cast<char* const*>(arguments.data()), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(theirs);
    if (auto* stream = error == 0 ? fdopen(ours, reads ? "r" : "w") : nullptr)
      return piped_children.emplace(stream, child).first->first;
    close(ours);
    errno = error;
  }
  return nullptr;
}

} // namespace

void install_clean_children() {
  engine_proc_open = replace_function("proc_open", proc_open_from_here);
}

} // namespace troupe::php

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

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

extern "C" std::FILE* popen(const char* command, const char* mode) {
  return context::current()
             ? open_piped_child(command, mode)
             : from_libc<std::FILE*(const char*, const char*)>("popen")(command, mode);
}

extern "C" int pclose(std::FILE* stream) {
  const auto found = piped_children.extract(stream);
  if (!found)
    return from_libc<int(std::FILE*)>("pclose")(stream);
  std::ignore = std::fclose(stream);
  int status = 0;
  return TEMP_FAILURE_RETRY(waitpid(found.mapped(), &status, 0)) < 0 ? -1 : status;
}

/// For `pcntl_exec()`, under `troupe run`.
extern "C" int execv(const char* path, char* const arguments[]) noexcept {
  return execve(path, arguments, child_environment{}.get());
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
