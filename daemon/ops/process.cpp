#include "daemon/ops/process.hpp"

#include <semaphore.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace troupe {
namespace {

sem_t stop_requested;
std::atomic<int> stop_signal = 0;

void handle(int signal, void (*handler)(int), unsigned flags = 0) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = static_cast<int>(SA_RESTART | flags);
  sigaction(signal, &action, nullptr);
}

void request_stop(int signal) {
  stop_signal = signal;
  sem_post(&stop_requested);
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

void exit_on_stop_signal() {
  for (const int signal : {SIGTERM, SIGINT})
    handle(signal, [](int) { _exit(0); });
}

void catch_stop_signals() {
  sem_init(&stop_requested, 0, 0);
  handle(SIGTERM, request_stop);
  handle(SIGINT, request_stop, SA_RESETHAND);
}

const char* wait_for_stop_signal() {
  while (sem_wait(&stop_requested) != 0) {
    // The handler itself interrupted the wait.
  }
  return stop_signal == SIGINT ? "SIGINT" : "SIGTERM";
}

} // namespace troupe
