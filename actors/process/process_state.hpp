/// What a process has only one of, and a request under FPM has to itself. Troupe never changes the
/// process's own. A request starts from its worker script's, and passes its own on to its tasks and
/// child processes.
/// Thread: any. One that is shared is never changed.
#pragma once

#include "config/settings.hpp"

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

namespace troupe {

struct process_state {
  struct system_log {
    std::string ident;
    int options = 0;
    int facility = 0;
  };

  struct translations {
    std::string directory;
    std::string codeset;

    bool operator==(const translations&) const = default;
  };

  /// Over the process's environment. A name with no value has been unset.
  std::map<std::string, std::optional<std::string>, std::less<>> environment;
  std::optional<mode_t> umask;
  std::optional<system_log> syslog;
  std::optional<std::string> text_domain;
  std::map<std::string, translations> text_domains;
};

/// Null while nothing has been changed.
using shared_process_state = std::shared_ptr<process_state>;

/// Gives the calling thread the environment that all its code starts from.
void start_process_state(const named_texts& environment);

/// Says whose state the calling thread has from now on, and gives it that umask. Null is for when
/// it runs no PHP code.
void use_process_state(shared_process_state* state) noexcept;

[[nodiscard]] bool has_process_state() noexcept;

/// On a thread that has none, nothing has been changed.
const process_state& current_process_state() noexcept;

/// The same, to be changed. The thread must have one.
process_state& own_process_state();

/// What the current task has set so far becomes what every later one on its thread starts from.
void make_process_state_default();

/// Puts a dispatcher's changes on top of what the current task starts from.
void inherit_process_state(const shared_process_state& dispatcher);

} // namespace troupe
