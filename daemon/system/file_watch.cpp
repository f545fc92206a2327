#include "daemon/system/file_watch.hpp"

#include <poll.h>
#include <pthread.h>
#include <spdlog/spdlog.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace troupe {
namespace {

namespace fs = std::filesystem;
using clock = std::chrono::steady_clock;

/// A burst is over when nothing has changed for this long.
constexpr std::chrono::milliseconds quiet_time{100};

/// Version control, and editors' swap files and backups.
bool is_ignored(std::string_view name) {
  return name.starts_with('.') || name.ends_with('~');
}

std::string explain(int error) {
  if (error == ENOSPC)
    return "the limit on inotify watches is reached; watch fewer directories, or raise "
           "fs.inotify.max_user_watches";
  if (error == EMFILE)
    return "the limit on inotify instances is reached; raise fs.inotify.max_user_instances";
  return std::generic_category().message(error);
}

} // namespace

file_watch::file_watch(std::vector<fs::path> roots, std::function<void()> on_change)
    : roots_{std::move(roots)}, on_change_{std::move(on_change)}, stop_{eventfd(0, EFD_CLOEXEC)} {
  scan();
  first_failure_ = failure_;
  thread_ = std::thread{[this] { run(); }};
}

file_watch::~file_watch() {
  eventfd_write(stop_.get(), 1);
  thread_.join();
}

// Starting afresh is what follows directories that have moved, and links that have been switched.
void file_watch::scan() {
  watched_.clear();
  failure_.reset();
  inotify_ = {};
  inotify_ = descriptor{inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  if (!inotify_) {
    failure_ = "php.watch: " + explain(errno);
    return;
  }
  for (const auto& root : roots_) {
    // Editors save by replacing a file, which a watch on the file itself would not outlast.
    if (auto* parent = add(root.parent_path()))
      parent->roots.insert(root.filename());
    add_tree(root);
  }
}

void file_watch::add_tree(const fs::path& top) {
  auto* added = add(top);
  // Links may lead to one directory many times, or in a circle.
  if (!added || std::exchange(added->is_in_tree, true))
    return;
  std::error_code error;
  for (fs::directory_iterator entry{top, error}, end; entry != end; entry.increment(error))
    if (!is_ignored(entry->path().filename().native()) && entry->is_directory(error))
      add_tree(entry->path());
}

file_watch::directory* file_watch::add(const fs::path& path) {
  constexpr auto changes = IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE;
  const int watch = inotify_add_watch(inotify_.get(), path.c_str(), changes | IN_ONLYDIR);
  if (watch >= 0) {
    watched_[watch].path = path;
    return &watched_[watch];
  }
  if (const int error = errno; error != ENOTDIR && error != ENOENT && !failure_)
    failure_ = "php.watch: cannot watch " + path.native() + ": " + explain(error);
  return nullptr;
}

void file_watch::run() {
  pthread_setname_np(pthread_self(), "file-watch");
  for (clock::time_point quiet_at;;) {
    std::array sources{pollfd{stop_.get(), POLLIN, 0}, pollfd{inotify_.get(), POLLIN, 0}};
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(quiet_at - clock::now());
    const int ready = poll(sources.data(), sources.size(),
                           changed_ ? std::max(static_cast<int>(left.count()), 0) : -1);
    if (sources.front().revents != 0)
      return;
    if (ready > 0 && read_events())
      quiet_at = clock::now() + quiet_time;
    else if (changed_ && clock::now() >= quiet_at)
      end_burst();
  }
}

bool file_watch::read_events() {
  alignas(inotify_event) std::array<char, std::size_t{64} * 1024> buffer{};
  const auto size = read(inotify_.get(), buffer.data(), buffer.size());
  bool any = false;
  for (const char* next = buffer.data(); next - buffer.data() < size;) {
    const auto& event = *reinterpret_cast<const inotify_event*>(next);
    next += sizeof event + event.len;
    any |= note(event);
  }
  return any;
}

bool file_watch::note(const inotify_event& event) {
  if ((event.mask & IN_Q_OVERFLOW) != 0) {
    changed_ = changed_.value_or("a file");
    return true;
  }
  if (event.len == 0)
    return false;
  const auto& within = watched_[event.wd];
  const std::string name = event.name;
  if (!within.roots.contains(name) && (!within.is_in_tree || is_ignored(name)))
    return false;

  const auto path = within.path / name;
  changed_ = changed_.value_or(path);
  // While a new directory is being filled, the burst is not over.
  if ((event.mask & IN_ISDIR) != 0)
    add_tree(path);
  return true;
}

// What changes during the scan is not lost, since `on_change_` comes after it.
void file_watch::end_burst() {
  scan();
  if (failure_)
    spdlog::error("{}", *failure_);
  spdlog::info("{} has changed", *std::exchange(changed_, std::nullopt));
  on_change_();
}

} // namespace troupe
