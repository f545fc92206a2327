// The kernel gives a process's signal to any of its threads, but pcntl's handler works only on the
// one that set it.

#include "php_bridge/engine/zend.hpp"
#include "php_bridge/process/process.hpp"

#include <pthread.h>

#include <array>
#include <csignal>

namespace troupe::php {
namespace {

struct listener {
  pthread_t thread{};
  void (*handler)(int, siginfo_t*, void*) = nullptr;
  /// A signal that is passed on loses its sender.
  siginfo_t passed_on{};
};

zif_handler engine_signal;
std::array<listener, NSIG> listeners;

void deliver(int signal, siginfo_t* about, void* interrupted) {
  auto& wanted = listeners[signal];
  if (pthread_equal(pthread_self(), wanted.thread))
    return wanted.handler(signal, about->si_code == SI_TKILL ? &wanted.passed_on : about,
                          interrupted);
  wanted.passed_on = *about;
  pthread_kill(wanted.thread, signal);
}

ZEND_NAMED_FUNCTION(listen_on_this_thread) {
  engine_signal(INTERNAL_FUNCTION_PARAM_PASSTHRU);
  if (Z_TYPE_P(return_value) != IS_TRUE || Z_TYPE_P(ZEND_CALL_ARG(execute_data, 2)) == IS_LONG)
    return;
  const auto signal = static_cast<int>(zval_get_long(ZEND_CALL_ARG(execute_data, 1)));
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  listeners[signal] = {.thread = pthread_self(), .handler = action.sa_sigaction};
  action.sa_sigaction = deliver;
  sigaction(signal, &action, nullptr);
}

} // namespace

void install_signal_delivery() {
  engine_signal = replace_function("pcntl_signal", listen_on_this_thread);
}

} // namespace troupe::php
