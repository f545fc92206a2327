#include "actors/process/held_descriptors.hpp"

#include "actors/process/libc.hpp"

#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mutex>
#include <unordered_map>

namespace troupe {
namespace {

/// Nothing records a `close`, so the file has to be the same still.
struct holding {
  const held_descriptors* holder;
  dev_t device;
  ino_t inode;
};

struct holdings {
  std::mutex mutex;
  std::unordered_map<int, holding> by_number;
};

/// Never destroyed, since a thread may outlast `main`.
holdings& all() {
  static auto* const only = new holdings;
  return *only;
}

thread_local const held_descriptors* this_threads = nullptr;

} // namespace

held_descriptors::held_descriptors() noexcept {
  this_threads = this;
}

held_descriptors::~held_descriptors() {
  this_threads = nullptr;
  const std::scoped_lock lock{all().mutex};
  std::erase_if(all().by_number, [this](const auto& each) { return each.second.holder == this; });
}

void held_descriptors::note(int descriptor) noexcept {
  struct stat file {};
  if (!this_threads || fstat(descriptor, &file) != 0)
    return;
  const vital_section inside;
  const std::scoped_lock lock{all().mutex};
  all().by_number[descriptor] = {this_threads, file.st_dev, file.st_ino};
}

void held_descriptors::run() {
  const std::scoped_lock lock{all().mutex};
  for (const auto& [number, held] : all().by_number) {
    struct stat file {};
    if (held.holder != this || fstat(number, &file) != 0 || file.st_dev != held.device ||
        file.st_ino != held.inode)
      continue;
    if (S_ISSOCK(file.st_mode))
      shutdown(number, SHUT_RDWR);
    else
      syscall(SYS_flock, number, LOCK_UN);
  }
}

} // namespace troupe

extern "C" int connect(int fd, const sockaddr* addr, socklen_t len) {
  static const auto inner = troupe::from_libc<decltype(connect)>("connect");
  troupe::held_descriptors::note(fd);
  return inner(fd, addr, len);
}
