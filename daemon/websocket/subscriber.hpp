/// A client that hears a site's topics. Its I/O thread gets each message once, for all its
/// subscribers.
/// Thread: that one.
#pragma once

#include "actors/sockets/topics.hpp"

#include <set>
#include <string>

namespace troupe {

class subscriber {
public:
  static constexpr std::size_t most_topics = 1000;

  subscriber(topics& hub, std::uint64_t id);
  subscriber(const subscriber&) = delete;
  subscriber& operator=(const subscriber&) = delete;

  /// Random, from 1 to 2^63 - 1.
  [[nodiscard]] static std::uint64_t new_id();

  /// False if it has `most_topics`.
  bool subscribe(const std::string& topic);
  void unsubscribe(const std::string& topic);
  void unsubscribe_all();
  [[nodiscard]] bool has_topics() const noexcept { return !topics_.empty(); }

protected:
  ~subscriber() { unsubscribe_all(); }

  /// It may unsubscribe, but must not destroy any subscriber.
  virtual void hear(const topic_message& published) = 0;

private:
  struct fanout;

  fanout& own_thread_;
  std::uint64_t id_;
  std::set<std::string> topics_;
};

} // namespace troupe
