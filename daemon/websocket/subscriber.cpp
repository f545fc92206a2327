#include "daemon/websocket/subscriber.hpp"

#include "daemon/http/io_thread.hpp"

#include <openssl/rand.h>

#include <map>
#include <unordered_map>
#include <unordered_set>

namespace troupe {

struct subscriber::fanout {
  static fanout& of(topics& hub) {
    thread_local std::map<topics*, fanout> by_site;
    const auto [found, is_new] = by_site.try_emplace(&hub);
    // The inbox drops what comes after the thread's end.
    if (is_new)
      hub.attach([home = io_thread::current().replies().shared_from_this(),
                  &own = found->second](const auto& published) {
        home->post([&own, published] { own.deliver(*published); });
      });
    return found->second;
  }

  void deliver(const topic_message& published) {
    const auto found = by_topic.find(published.topic);
    if (found == by_topic.end())
      return;
    addressed.assign(found->second.begin(), found->second.end());
    for (auto* each : addressed)
      if (each->id_ != published.except)
        each->hear(published);
  }

  std::unordered_map<std::string, std::unordered_set<subscriber*>> by_topic;
  /// A copy, since one may leave as it hears.
  std::vector<subscriber*> addressed;
};

subscriber::subscriber(topics& hub, std::uint64_t id) : own_thread_{fanout::of(hub)}, id_{id} {}

std::uint64_t subscriber::new_id() {
  std::uint64_t id = 0;
  RAND_bytes(reinterpret_cast<unsigned char*>(&id), sizeof id);
  return id >> 1U | 1U;
}

bool subscriber::subscribe(const std::string& topic) {
  if (topics_.size() >= most_topics && !topics_.contains(topic))
    return false;
  topics_.insert(topic);
  own_thread_.by_topic[topic].insert(this);
  return true;
}

void subscriber::unsubscribe(const std::string& topic) {
  if (!topics_.contains(topic))
    return;
  const auto found = own_thread_.by_topic.find(topic);
  found->second.erase(this);
  if (found->second.empty())
    own_thread_.by_topic.erase(found);
  topics_.erase(topic);
}

void subscriber::unsubscribe_all() {
  while (!topics_.empty())
    unsubscribe(std::string{*topics_.begin()});
}

} // namespace troupe
