#include "daemon/keeper/keeper_client.hpp"

#include "daemon/system/process.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>
#include <cstring>
#include <stdexcept>

namespace troupe {

namespace to_keeper = control::to_keeper;
namespace to_server = control::to_server;
using control::server_socket;

keeper_client::keeper_client() {
  leave_signals_to_keeper();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // It may have been started as /proc/PID/exe.
  prctl(PR_SET_NAME, "troupe");
  // A socket pair's peer is the process that made it. If that has ended already, it is no parent.
  ucred peer{};
  if (socklen_t size = sizeof peer;
      getsockopt(server_socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
      peer.pid != getppid())
    throw std::runtime_error{"only troupe serve starts a server process"};
  fcntl(server_socket, F_SETFD, FD_CLOEXEC);
  while ((start_ = control::receive(server_socket)).verb == to_server::settings)
    settings_ = std::move(start_.file);
}

std::string keeper_client::settings_copy() const {
  return settings_ ? "/proc/self/fd/" + std::to_string(settings_.get()) : "";
}

void keeper_client::tell(std::string_view verb, const std::vector<std::string>& words) {
  control::send(server_socket, verb, words);
}

void keeper_client::tell_of_fault() noexcept {
  send(server_socket, to_keeper::fault, std::strlen(to_keeper::fault) + 1,
       MSG_DONTWAIT | MSG_NOSIGNAL);
}

descriptor keeper_client::listener_for(const char* use, const std::string& address) {
  tell(to_keeper::listen, {use, address});
  auto answer = control::receive(server_socket);
  if (answer.verb != to_server::listener)
    throw std::runtime_error{"the start was called off"};
  if (!answer.words.empty())
    throw std::runtime_error{answer.text(0)};
  return std::move(answer.file);
}

void keeper_client::listen(std::function<status()> observe) {
  thread_ = std::thread{[this, observe = std::move(observe)] {
    pthread_setname_np(pthread_self(), "control");
    for (control::message said; !(said = control::receive(server_socket)).verb.empty();)
      take(std::move(said), observe);
  }};
}

void keeper_client::stop_listening() {
  if (!thread_.joinable())
    return;
  shutdown(server_socket, SHUT_RDWR);
  thread_.join();
}

void keeper_client::take(control::message said, const std::function<status()>& observe) {
  if (said.verb == to_server::probe) {
    const auto now = observe();
    return tell(to_keeper::status,
                {now.io_threads_run ? "1" : "0", now.php_threads_run ? "1" : "0", now.fault});
  }
  if (said.verb == to_server::stop || said.verb == to_server::hurry)
    is_hurried_ = true;
  if (said.verb == to_server::stop)
    is_stopping_ = true;

  const std::scoped_lock lock{mutex_};
  if (said.verb == to_server::counts) {
    const auto count = [&](std::size_t index) {
      return static_cast<std::uint64_t>(said.number(index));
    };
    counts_ = {said.number(0), count(1), count(2), count(3)};
  } else {
    orders_.push_back(std::move(said));
    has_order_.notify_one();
  }
}

control::message keeper_client::next_order() {
  std::unique_lock lock{mutex_};
  has_order_.wait(lock, [this] { return !orders_.empty(); });
  auto next = std::move(orders_.front());
  orders_.pop_front();
  return next;
}

keeper_counts keeper_client::counts() const {
  const std::scoped_lock lock{mutex_};
  return counts_;
}

} // namespace troupe
