#include "daemon/system/process.hpp"

#include <sys/resource.h>

#include <csignal>
#include <cstring>
#include <initializer_list>

namespace troupe {

void ignore_broken_pipes() {
  std::signal(SIGPIPE, SIG_IGN);
}

void raise_open_file_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void leave_signals_to_keeper() {
  for (const int signal : {SIGHUP, SIGINT, SIGTERM})
    std::signal(signal, [](int) {});
}

std::string signal_name(int signal) {
  const char* name = sigabbrev_np(signal);
  return name ? std::string{"SIG"} + name : "signal " + std::to_string(signal);
}

} // namespace troupe
