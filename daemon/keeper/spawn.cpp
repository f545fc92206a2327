#include "daemon/keeper/spawn.hpp"

#include "daemon/keeper/control.hpp"
#include "daemon/system/process.hpp"
#include "daemon/system/systemd.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <system_error>
#include <vector>

namespace troupe {
namespace {

std::vector<char*> command_line(const std::string& binary, const char* command,
                                const std::string& settings_file) {
  std::vector<char*> words;
  for (const char* each : {binary.c_str(), command, "--config", settings_file.c_str()})
    words.push_back(const_cast<char*>(each));
  words.resize(settings_file.empty() ? 2 : 4);
  words.push_back(nullptr);
  return words;
}

} // namespace

std::pair<descriptor, descriptor> connected_sockets(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot make a socket"};
  return {descriptor{ends[0]}, descriptor{ends[1]}};
}

pid_t spawn_server(const std::string& binary, const std::string& settings_file,
                   const descriptor& control) {
  std::vector<char*> variables;
  for (char** each = environ; *each; ++each)
    if (!is_for_main_process(*each))
      variables.push_back(*each);
  variables.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, control.get(), control::server_socket);
  // The keeper blocks the signals that it reads.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, binary.c_str(), &actions, &attributes,
                  command_line(binary, "server", settings_file).data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw std::system_error{error, std::generic_category(), "cannot run " + binary};
  return pid;
}

void execute(const std::string& binary, const char* command, const std::string& settings_file) {
  execv(binary.c_str(), command_line(binary, command, settings_file).data());
  throw std::system_error{errno, std::generic_category(), "cannot run " + binary};
}

descriptor copy_of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return {};
  const descriptor original{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  descriptor copy{memfd_create("settings", MFD_CLOEXEC)};
  return sendfile(copy.get(), original.get(), nullptr, status.st_size) == status.st_size
             ? std::move(copy)
             : descriptor{};
}

file_identity identity_of(const std::string& path) noexcept {
  struct stat status {};
  stat(path.c_str(), &status);
  return {status.st_dev, status.st_ino};
}

std::string describe_end(int status) {
  return WIFSIGNALED(status) ? "was killed by " + signal_name(WTERMSIG(status))
                             : "exited with status " + std::to_string(WEXITSTATUS(status));
}

} // namespace troupe
