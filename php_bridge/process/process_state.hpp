/// What a process has only one of, and a request under FPM has to itself. Troupe never changes the
/// process's own. A request starts from its worker script's, and passes its own on to its tasks and
/// child processes.
/// Thread: any. One that is shared is never changed.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <optional>
#include <string>

namespace troupe::php {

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

/// The current context's. On a thread that runs no PHP, nothing has been changed.
const process_state& current_process_state() noexcept;

/// The same, to be changed. There must be a current context.
process_state& own_process_state();

/// What the current task has set so far becomes what every later one on its thread starts from.
void bequeath_process_state();

/// Puts a dispatcher's changes on top of what the current task starts from.
void adopt_process_state(const shared_process_state& dispatcher);

/// Gives the thread the current context's umask.
void apply_umask() noexcept;

} // namespace troupe::php
