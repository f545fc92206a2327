/// One site's topics. A message goes once to each I/O thread, which has the subscribers. One whose
/// topic matches a store goes through Redis, and so to every host; any other also goes to the
/// servers that this one overlaps with in a reload.
/// Thread: any.
/// Lifetime: the registry outlives it.
#pragma once

#include "actors/core/clock.hpp"

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

namespace troupe {

namespace shared {
class registry;
}

struct topic_message {
  std::string topic{};
  std::string data{};
  /// For server-sent events. Empty for none.
  std::string event{};
  bool is_binary = false;
  /// The subscriber that it is not for, or 0.
  std::uint64_t except = 0;
};

class topics {
public:
  /// It must not block. The publisher may be held back until the message is released.
  using sink = std::function<void(const std::shared_ptr<const topic_message>&)>;

  /// Called on any thread. `failure` is empty unless Redis has failed.
  using completion = std::function<void(const std::string& failure)>;

  /// Those whose names start with this are not for PHP.
  static constexpr std::string_view pusher_prefix = "pusher:";
  static constexpr std::size_t longest_name = 512;

  explicit topics(shared::registry& entries);

  void attach(sink added);

  /// `done` is called when the publisher may go on.
  void publish(topic_message made, completion done = {});

  /// Only to this server's subscribers.
  void deliver(topic_message made, completion done = {});

  /// What another server's or host's `publish` has sent.
  void hear(std::string_view packed);

  /// Gives the way to the other servers, while there are any. It must not block.
  void relay_by(std::function<void(std::string packed)> send);

  /// Sockets and streams that are open on the I/O threads.
  std::atomic<std::size_t> open_sockets = 0;
  std::atomic<std::size_t> open_streams = 0;
  std::atomic<std::uint64_t> published = 0;
  /// Clients that were disconnected for being too far behind.
  std::atomic<std::uint64_t> slow_clients = 0;

private:
  shared::registry& entries_;
  /// Of the messages that some I/O thread has yet to take.
  std::shared_ptr<std::atomic<std::size_t>> waiting_bytes_ =
      std::make_shared<std::atomic<std::size_t>>();

  std::mutex mutex_;
  std::shared_ptr<const std::vector<sink>> sinks_ = std::make_shared<std::vector<sink>>();
  std::function<void(std::string)> relay_;
};

} // namespace troupe
