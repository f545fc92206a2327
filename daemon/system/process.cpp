#include "daemon/system/process.hpp"

#include <semaphore.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace troupe {
namespace {

sem_t signalled;
std::atomic<bool> reload_requested = false;
std::atomic<int> stop_signal = 0;

void handle(int signal, void (*handler)(int), unsigned flags = 0) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESTART | flags);
  sigaction(signal, &action, nullptr);
}

void request_stop(int signal) {
  stop_signal = signal;
  sem_post(&signalled);
}

} // namespace

void ignore_broken_pipes() {
  handle(SIGPIPE, SIG_IGN);
}

void raise_open_file_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void catch_signals_for_boot() {
  sem_init(&signalled, 0, 0);
  handle(SIGHUP, [](int) { request_reload(); });
  for (const int signal : {SIGTERM, SIGINT})
    handle(signal, [](int) { _exit(0); });
}

void catch_stop_signals() {
  handle(SIGTERM, request_stop);
  handle(SIGINT, request_stop, SA_RESETHAND);
}

order wait_for_signal() {
  while (!stop_was_requested()) {
    if (reload_requested.exchange(false))
      return order::reload;
    sem_wait(&signalled);
  }
  return order::stop;
}

void request_reload() noexcept {
  reload_requested = true;
  sem_post(&signalled);
}

bool stop_was_requested() noexcept {
  return stop_signal != 0;
}

const char* stop_signal_name() noexcept {
  return stop_signal == SIGINT ? "SIGINT" : "SIGTERM";
}

} // namespace troupe
