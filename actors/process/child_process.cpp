#include "actors/process/child_process.hpp"

#include "actors/process/libc.hpp"
#include "actors/process/process_state.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <map>

namespace troupe {
namespace {

/// The streams that `popen` has given out on this thread.
thread_local std::map<std::FILE*, pid_t> piped_children;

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

int close_all_but(const std::set<int>& kept, posix_spawn_file_actions_t& actions) {
  for (int each = 0; each < *kept.rbegin(); ++each)
    if (!kept.contains(each))
      if (const int error = posix_spawn_file_actions_addclose(&actions, each))
        return error;
  return posix_spawn_file_actions_addclosefrom_np(&actions, *kept.rbegin() + 1);
}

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

} // namespace troupe

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

using namespace troupe;

extern "C" std::FILE* popen(const char* command, const char* mode) {
  return has_process_state()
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
