/// Watches files and directory trees with inotify, and tells of each burst of changes once.
/// Thread: `on_change` is called on a thread of its own.
#pragma once

#include "actors/core/descriptor.hpp"

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

struct inotify_event;

namespace troupe {

class file_watch {
public:
  file_watch(std::vector<std::filesystem::path> roots, std::function<void()> on_change);
  file_watch(const file_watch&) = delete;
  file_watch& operator=(const file_watch&) = delete;
  ~file_watch();

  /// The first thing that it could not watch as it started. It watches the rest.
  [[nodiscard]] const std::optional<std::string>& failure() const noexcept {
    return first_failure_;
  }

private:
  struct directory {
    std::filesystem::path path;
    /// Otherwise only `roots` matter in it.
    bool is_in_tree = false;
    std::set<std::string> roots;
  };

  void scan();
  void add_tree(const std::filesystem::path& top);
  directory* add(const std::filesystem::path& path);

  void run();
  /// Both return whether something that matters has changed.
  bool read_events();
  bool note(const inotify_event& event);
  void end_burst();

  std::vector<std::filesystem::path> roots_;
  std::function<void()> on_change_;
  descriptor inotify_;
  descriptor stop_;
  std::map<int, directory> watched_;
  /// The first thing that could not be watched, since the last scan began.
  std::optional<std::string> failure_;
  std::optional<std::string> first_failure_;
  /// The first thing that changed, while a burst lasts.
  std::optional<std::string> changed_;
  std::thread thread_;
};

} // namespace troupe
