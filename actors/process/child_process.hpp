/// What a child process gets of its caller's `process_state`. libc's `popen` and `execv` would give
/// it the process's, so they are replaced.
/// Thread: any.
#pragma once

#include "actors/process/environment.hpp"

#include <spawn.h>

#include <set>

namespace troupe {

/// What `execve` takes for the current environment.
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

/// Returns an error number, or 0.
int close_all_but(const std::set<int>& kept, posix_spawn_file_actions_t& actions);

/// `posix_spawnp` would search the process's PATH. A name that is not found is left as it is.
std::string find_program(const std::string& name);

} // namespace troupe
