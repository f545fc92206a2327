/// Paths whose WebSockets go to one service, and not to the request workers.
/// Thread: any.
#pragma once

#include "actors/requests/exchange.hpp"

#include <deque>
#include <map>
#include <mutex>

namespace troupe {

/// The requests that wait for that service to accept or refuse them.
class socket_door {
public:
  static constexpr std::size_t most_waiting = 4096;

  explicit socket_door(bool is_for_every_path) noexcept : is_for_every_path_{is_for_every_path} {}
  socket_door(const socket_door&) = delete;
  socket_door& operator=(const socket_door&) = delete;
  ~socket_door() { close(); }

  void put(std::shared_ptr<exchange> call);

  /// Null if there is none. `wake` is then answered when there is, or the door closes.
  [[nodiscard]] std::shared_ptr<exchange> take(reply<bool> wake);

  /// It refuses those that wait, and any that come later.
  void close();
  [[nodiscard]] bool is_closed() const noexcept { return is_closed_; }
  [[nodiscard]] bool is_for_every_path() const noexcept { return is_for_every_path_; }

private:
  const bool is_for_every_path_;
  std::mutex mutex_;
  std::deque<std::shared_ptr<exchange>> waiting_;
  reply<bool> wake_;
  std::atomic<bool> is_closed_ = false;
};

class socket_doors {
public:
  /// An empty path is every path that no other has. Null if the path has an open door.
  [[nodiscard]] std::shared_ptr<socket_door> open(const std::string& path);

  [[nodiscard]] bool is_empty() const noexcept { return is_empty_; }

  /// Null if the path has had none. One that has closed stays, so its path does not fall to a
  /// script.
  [[nodiscard]] std::shared_ptr<socket_door> find(std::string_view path) const;

  /// Comes before the services are asked to stop.
  void note_reload() noexcept { is_reloading_ = true; }
  [[nodiscard]] bool is_reloading() const noexcept { return is_reloading_; }

private:
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<socket_door>, std::less<>> by_path_;
  std::atomic<bool> is_empty_ = true;
  std::atomic<bool> is_reloading_ = false;
};

} // namespace troupe
