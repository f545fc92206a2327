#include "daemon/pusher/channels.hpp"

#include "daemon/websocket/subscriber.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <set>

namespace troupe::pusher {
namespace {

constexpr auto common_topic = "pusher:all";

constexpr auto heartbeat = 10s;
constexpr auto longest_silence = 3 * heartbeat;
constexpr auto cache_time = 30min;
constexpr std::size_t most_cached = 10'000;
constexpr std::size_t most_cached_bytes = std::size_t{64} << 20U;

} // namespace

void channels::start() {
  hub_.attach([weak = weak_from_this()](const auto& published) {
    if (const auto self = published->topic == common_topic ? weak.lock() : nullptr)
      self->hear(*published);
  });
  const std::scoped_lock lock{mutex_};
  own_id_ = subscriber::new_id();
  is_on_ = true;
  say("ask", {});
  housekeeper_ = std::jthread{[this](const std::stop_token& stop) { keep_house(stop); }};
}

void channels::stop() {
  housekeeper_ = {};
  const std::scoped_lock lock{mutex_};
  is_on_ = false;
}

void channels::say(const char* kind, json what, topics::completion done) {
  what["from"] = own_id_;
  what["version"] = version_;
  hub_.publish({.topic = common_topic, .data = dump(what), .event = mark_ + kind}, std::move(done));
}

void channels::send(const std::string& channel, std::string frame, std::uint64_t except,
                    bool is_kept, topics::completion done) {
  hub_.publish({.topic = common_topic,
                .data = std::move(frame),
                .event = mark_ + (is_kept ? "keep " : "send ") + channel,
                .except = except},
               std::move(done));
}

void channels::disconnect(const std::string& user, topics::completion done) {
  hub_.publish({.topic = common_topic, .data = user, .event = mark_ + "disconnect"},
               std::move(done));
}

void channels::hear(const topic_message& published) {
  const std::scoped_lock lock{mutex_};
  if (!is_on_ || !published.event.starts_with(mark_))
    return;
  const auto kind = published.event.substr(mark_.size());
  if (kind == "disconnect")
    return hub_.deliver({.topic = topic_of_user(published.data)});
  if (const auto space = kind.find(' '); space != std::string::npos) {
    const auto channel = kind.substr(space + 1);
    if (kind.starts_with("keep") && is_cached(channel))
      keep(channel, published.data);
    return hub_.deliver(
        {.topic = topic_of_channel(channel), .data = published.data, .except = published.except});
  }
  try {
    const auto said = json::parse(published.data);
    if (const server_id from = said.at("from"); from != own_id_)
      hear_of_members(kind, from, said);
  } catch (const json::exception& fault) {
    spdlog::warn("another server's word on Pusher's channels is not understood: {}", fault.what());
  }
}

// Where there is no room, a miss is better than the event before.
void channels::keep(const std::string& channel, const std::string& frame) {
  if (const auto former = cached_.extract(channel))
    cached_bytes_ -= former.mapped().first.size();
  if (cached_.size() >= most_cached || cached_bytes_ + frame.size() > most_cached_bytes)
    return;
  cached_[channel] = {frame, deadline_after(cache_time)};
  cached_bytes_ += frame.size();
}

void channels::hear_of_members(const std::string& kind, server_id from, const json& said) {
  if (kind == "ask") {
    if (version_ > 0 && said.value("of", own_id_) == own_id_)
      say("all", {{"rows", rows_of(own_id_)}});
    return;
  }
  auto& other = others_[from];
  const std::uint64_t version = said.at("version");
  other.heard_at = deadline_clock::now();
  if (kind == "all")
    replace_members(from, said.at("rows"));
  else if (kind == "count")
    set_count(from, said.at("channel"), said.at("user"), said.at("info"), said.at("count"));
  if (kind == "all" || (kind == "count" && version == other.version + 1))
    other.version = version;
  else if (kind == "alive" && version != other.version)
    say("ask", {{"of", from}});
}

void channels::set_count(server_id server, const std::string& channel, const std::string& user,
                         const json& info, std::size_t count, std::uint64_t except) {
  auto& all = members_[channel];
  auto& one = all[user];
  const bool was_there = !one.sockets.empty();
  if (count > 0)
    one.sockets[server] = count;
  else
    one.sockets.erase(server);
  if (!was_there)
    one.info = info;

  const bool is_there = !one.sockets.empty();
  if (is_presence(channel) && is_there != was_there) {
    const auto news =
        is_there ? frame("pusher_internal:member_added", channel,
                         dump({{"user_id", user}, {"user_info", info}}))
                 : frame("pusher_internal:member_removed", channel, dump({{"user_id", user}}));
    hub_.deliver({.topic = topic_of_channel(channel), .data = news, .except = except});
  }
  if (!is_there)
    all.erase(user);
  if (all.empty())
    members_.erase(channel);
}

json channels::rows_of(server_id server) const {
  auto rows = json::array();
  for (const auto& [channel, all] : members_)
    for (const auto& [user, one] : all)
      if (const auto found = one.sockets.find(server); found != one.sockets.end())
        rows.push_back(json::array({channel, user, one.info, found->second}));
  return rows;
}

void channels::replace_members(server_id server, const json& rows) {
  std::set<std::pair<std::string, std::string>> named;
  for (const auto& each : rows) {
    named.emplace(each.at(0), each.at(1));
    set_count(server, each.at(0), each.at(1), each.at(2), each.at(3));
  }
  for (const auto& each : rows_of(server))
    if (!named.contains({each[0], each[1]}))
      set_count(server, each[0], each[1], {}, 0);
}

json channels::change_own(const std::string& channel, const std::string& user, json info,
                          int change, std::uint64_t except) {
  const auto& one = members_[channel][user];
  // This may be the first word of the user that some server hears.
  if (!one.sockets.empty())
    info = one.info;
  const auto found = one.sockets.find(own_id_);
  const auto count = (found == one.sockets.end() ? 0 : found->second) + change;
  set_count(own_id_, channel, user, info, count, except);
  ++version_;
  return {{"channel", channel}, {"user", user}, {"info", info}, {"count", count}};
}

void channels::join(const std::string& channel, const std::string& user, const json& info,
                    std::uint64_t socket, const std::function<void(const summary&)>& joined,
                    topics::completion done) {
  const std::scoped_lock lock{mutex_};
  auto change = change_own(channel, user, info, 1, socket);
  joined(summarize(channel));
  say("count", std::move(change), std::move(done));
}

void channels::leave(const std::string& channel, const std::string& user, topics::completion done) {
  const std::scoped_lock lock{mutex_};
  say("count", change_own(channel, user, {}, -1, 0), std::move(done));
}

channels::summary channels::summarize(const std::string& channel) const {
  summary found;
  if (const auto all = members_.find(channel); all != members_.end())
    for (const auto& [user, one] : all->second) {
      for (const auto& [server, count] : one.sockets)
        found.subscriptions += count;
      if (is_presence(channel))
        found.users[user] = one.info;
    }
  if (const auto last = cached_.find(channel); last != cached_.end())
    found.cached = last->second.first;
  return found;
}

channels::summary channels::describe(const std::string& channel) const {
  const std::scoped_lock lock{mutex_};
  return summarize(channel);
}

std::vector<std::string> channels::occupied() const {
  const std::scoped_lock lock{mutex_};
  std::vector<std::string> names;
  names.reserve(members_.size());
  for (const auto& [channel, all] : members_)
    names.push_back(channel);
  return names;
}

void channels::keep_house(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "pusher");
  std::condition_variable_any never_notified;
  std::unique_lock lock{mutex_};
  while (!never_notified.wait_for(lock, stop, heartbeat, [&] { return stop.stop_requested(); })) {
    const auto now = deadline_clock::now();
    if (version_ > 0)
      say("alive", {});
    std::erase_if(cached_, [&](const auto& each) {
      const auto& [last, kept_until] = each.second;
      cached_bytes_ -= kept_until <= now ? last.size() : 0;
      return kept_until <= now;
    });
    std::erase_if(others_, [&](const auto& each) {
      const bool is_gone = each.second.heard_at + longest_silence <= now;
      if (is_gone)
        replace_members(each.first, json::array());
      return is_gone;
    });
  }
}

} // namespace troupe::pusher
