/// One application's channels, and who is in them on every server. Each server tells the others,
/// over one topic, of its events and of changes to its own members. So it works alike between hosts
/// and through a reload. One that misses a word asks for the whole, and one that falls silent is
/// forgotten.
/// Thread: any.
#pragma once

#include "actors/sockets/topics.hpp"
#include "daemon/pusher/wire.hpp"

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

namespace troupe::pusher {

class channels : public std::enable_shared_from_this<channels> {
public:
  struct summary {
    std::size_t subscriptions = 0;
    /// By id, with each one's `user_info`. Only a presence channel has any.
    json users = json::object();
    /// The last event's frame, or empty.
    std::string cached{};
  };

  channels(topics& hub, const std::string& app_id) : hub_{hub}, mark_{app_id + ' '} {}

  /// It hears the other servers between these two. `hub` must live until `stop`.
  void start();
  void stop();

  /// `user` is empty unless it is a presence channel. `joined` is called before any later change
  /// is delivered, and must not call back. `done` is called after it, once the other servers have
  /// been told.
  void join(const std::string& channel, const std::string& user, const json& info,
            std::uint64_t socket, const std::function<void(const summary&)>& joined,
            topics::completion done);
  void leave(const std::string& channel, const std::string& user, topics::completion done = {});

  /// To every server. Only what the application sends `is_kept` by a cache channel.
  void send(const std::string& channel, std::string frame, std::uint64_t except, bool is_kept,
            topics::completion done = {});
  void disconnect(const std::string& user, topics::completion done);

  [[nodiscard]] summary describe(const std::string& channel) const;
  [[nodiscard]] std::vector<std::string> occupied() const;

private:
  using server_id = std::uint64_t;

  struct member {
    json info;
    std::map<server_id, std::size_t> sockets;
  };

  struct other_server {
    /// Of its last change.
    std::uint64_t version = 0;
    instant heard_at;
  };

  // The caller has the lock.
  void set_count(server_id server, const std::string& channel, const std::string& user,
                 const json& info, std::size_t count, std::uint64_t except = 0);
  /// Returns what to say of it.
  [[nodiscard]] json change_own(const std::string& channel, const std::string& user, json info,
                                int change, std::uint64_t except);
  void keep(const std::string& channel, const std::string& frame);
  void replace_members(server_id server, const json& rows);
  void hear_of_members(const std::string& kind, server_id from, const json& said);
  [[nodiscard]] json rows_of(server_id server) const;
  [[nodiscard]] summary summarize(const std::string& channel) const;
  void say(const char* kind, json what, topics::completion done = {});

  void hear(const topic_message& published);
  void keep_house(const std::stop_token& stop);

  topics& hub_;
  /// It begins every word, since other applications may use the same Redis.
  const std::string mark_;
  server_id own_id_ = 0;

  /// A server hears its own words inside `say`.
  mutable std::recursive_mutex mutex_;
  bool is_on_ = false;
  std::uint64_t version_ = 0;
  /// By channel, and by user.
  std::map<std::string, std::map<std::string, member>> members_;
  std::map<server_id, other_server> others_;
  std::map<std::string, std::pair<std::string, instant>> cached_;
  std::size_t cached_bytes_ = 0;
  std::jthread housekeeper_;
};

} // namespace troupe::pusher
