#include "actors/supervisor/faults.hpp"

#include "actors/core/on_fault.hpp"
#include "actors/supervisor/engine.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <utility>

namespace troupe {

struct fault_zone::state {
  fault_report* report = nullptr;
  const engine* php = nullptr;
  int notice = -1;
  int first_signal = 0;
  stack_t stack_before{};
  /// The handler's own, since the thread's may be what has run out.
  std::array<char, std::size_t{64} * 1024> stack;
};

namespace {

/// In the order of `fault_names`.
constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

thread_local fault_zone::state* zone = nullptr;
void (*announce_fault)() noexcept = nullptr;
std::atomic<bool> wants_core = false;
std::atomic<bool> has_parked_any = false;

/// PHP's own timers would use `SIGRTMIN`.
int stuck_signal() noexcept {
  return SIGRTMIN + 1;
}

/// A copy of the process dies in its place. It is the keeper's child, so that the keeper reaps it.
void dump_core(int signal) noexcept {
  if (!wants_core.exchange(false) || syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0) != 0)
    return;
  close_range(0, ~0U, 0);
  std::signal(signal, SIG_DFL);
  kill(getpid(), signal);
  _exit(1);
}

[[noreturn]] void park(int signal) noexcept {
  // It comes here again if `locate` faults.
  if (zone->first_signal == 0 && zone->report) {
    zone->first_signal = signal;
    if (signal != stuck_signal())
      dump_core(signal);
    zone->php->locate(zone->report->where);
  }
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
  if (zone->report) {
    has_parked_any = true;
    announce_fault();
    zone->report->signal = zone->first_signal;
    eventfd_write(zone->notice, 1);
  }
  while (true)
    pause();
}

void on_crash(int signal, siginfo_t* about, void* /*registers*/) noexcept {
  const bool is_from_outside = about->si_code <= 0 && about->si_pid != getpid();
  if (zone && !is_from_outside && !vital_section::is_entered())
    park(signal);
  std::signal(signal, SIG_DFL);
  raise(signal);
}

bool is_inside_libc(const ucontext_t& registers) noexcept {
#ifdef __aarch64__
  auto* const next = reinterpret_cast<void*>(registers.uc_mcontext.pc);
#else
  auto* const next = reinterpret_cast<void*>(registers.uc_mcontext.gregs[REG_RIP]);
#endif
  struct dl_find_object libc {
  }, found{};
  return _dl_find_object(reinterpret_cast<void*>(&getpid), &libc) == 0 &&
         _dl_find_object(next, &found) == 0 && found.dlfo_link_map == libc.dlfo_link_map;
}

void on_stuck(int signal, siginfo_t* about, void* registers) noexcept {
  const bool insists = about->si_value.sival_int != 0;
  if (zone && !vital_section::is_entered() &&
      (insists || !is_inside_libc(*static_cast<ucontext_t*>(registers))))
    park(signal);
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*)) noexcept {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART;
  sigaction(signal, &action, nullptr);
}

} // namespace

std::string_view name_of_fault(int signal) noexcept {
  return fault_names[std::ranges::find(crash_signals, signal) - crash_signals.begin()];
}

void contain_crashes(void (*announce)() noexcept) {
  announce_fault = announce;
  rlimit cores{};
  getrlimit(RLIMIT_CORE, &cores);
  wants_core = cores.rlim_cur > 0;
  for (const int signal : crash_signals)
    handle(signal, on_crash);
  handle(stuck_signal(), on_stuck);
}

fault_zone::fault_zone() : state_{std::make_unique_for_overwrite<state>()} {
  const stack_t stack{
      .ss_sp = state_->stack.data(), .ss_flags = 0, .ss_size = state_->stack.size()};
  sigaltstack(&stack, &state_->stack_before);
  zone = state_.get();
}

fault_zone::fault_zone(fault_report& report, const engine& php, int notice) : fault_zone{} {
  state_->php = &php;
  state_->notice = notice;
  state_->report = &report;
  report.thread = gettid();
}

fault_zone::~fault_zone() {
  zone = nullptr;
  sigaltstack(&state_->stack_before, nullptr);
}

bool may_wait_for_parked_thread(const fault_report& of) {
  long call = -1;
  if (has_parked_any)
    std::ifstream{"/proc/self/task/" + std::to_string(of.thread) + "/syscall"} >> call;
  return call == SYS_futex;
}

void park_stuck_thread(pthread_t thread, bool insists) noexcept {
  if (announce_fault)
    pthread_sigqueue(thread, stuck_signal(), {.sival_int = insists ? 1 : 0});
}

} // namespace troupe
