// One client's socket.

#include "actors/requests/handshake.hpp"
#include "daemon/http/io_thread.hpp"
#include "daemon/pusher/channels.hpp"
#include "daemon/pusher/pusher.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/digests.hpp"
#include "daemon/syntax/query.hpp"
#include "daemon/websocket/websocket.hpp"

namespace troupe::pusher {
namespace {

enum code : std::uint16_t {
  bad_message = 0,
  unknown_application = 4001,
  over_quota = 4004,
  bad_version = 4006,
  unsupported_version = 4007,
  no_version = 4008,
  unauthorized = 4009,
  reconnect_later = 4100,
  reconnect = 4200,
  too_fast = 4301,
};

constexpr std::size_t most_channels = 400;
constexpr std::size_t longest_user_id = 128;
constexpr std::size_t longest_channel_data = 4096;

std::optional<web_socket::closing> fault_in(const http_request& request,
                                            const pusher_settings& app) {
  if (request.path() != "/app/" + app.key)
    return {{unknown_application, "There is no application with that key"}};
  const auto named = find_parameter(request.query, "protocol");
  if (!named)
    return {{no_version, "The URL names no version of the protocol"}};
  const auto version = ascii::to_number<unsigned>(*named);
  if (version >= 5U && version <= 7U)
    return std::nullopt;
  return {
      {version ? unsupported_version : bad_version, "The protocol's version must be from 5 to 7"}};
}

class client final : public socket_user, public std::enable_shared_from_this<client> {
public:
  client(application& app, std::optional<web_socket::closing> fault)
      : app_{app}, fault_{std::move(fault)} {}

  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }

private:
  void on_open(websocket& opened) override {
    socket_ = &opened;
    if (fault_)
      return dismiss(*fault_);
    const auto timeout = std::max<std::int64_t>(app_.site.websockets.ping_after / 1s, 1);
    send(frame("pusher:connection_established", "",
               dump({{"socket_id", format_socket_id(id_)}, {"activity_timeout", timeout}})));
  }

  bool on_message(web_socket::message received) override {
    const auto said = parse_object(received.data);
    const auto event = text_in(said, "event");
    auto data = said.is_object() ? said.value("data", json{}) : json{};
    if (event.starts_with("client-")) {
      whisper(event, text_in(said, "channel"), std::move(data));
      return true;
    }
    if (data.is_string())
      data = parse_object(data.get<std::string>());
    if (event == "pusher:ping")
      send(frame("pusher:pong", "", "{}"));
    else if (event == "pusher:subscribe")
      subscribe(text_in(data, "channel"), text_in(data, "auth"), text_in(data, "channel_data"));
    else if (event == "pusher:unsubscribe")
      unsubscribe(text_in(data, "channel"));
    else if (event == "pusher:signin")
      sign_in(text_in(data, "auth"), text_in(data, "user_data"));
    else if (event != "pusher:pong")
      complain(bad_message, "Expected a JSON object with an event of the protocol's, or one that "
                            "starts with client-");
    return !is_waiting_;
  }

  /// Nothing more is read until it is called. So answers keep the order of the questions, and a
  /// client cannot join and leave faster than the other servers are told.
  [[nodiscard]] topics::completion wait_for_others() {
    is_waiting_ = true;
    return [home = io_thread::current().replies().shared_from_this(),
            weak = weak_from_this()](const std::string& /*failure*/) {
      home->post([weak] {
        if (const auto self = weak.lock(); self && self->socket_) {
          self->is_waiting_ = false;
          self->socket_->resume_reading();
        }
      });
    };
  }

  bool on_topic(const topic_message& published) override {
    if (!published.topic.starts_with(topic_of_user("")))
      return true;
    dismiss({unauthorized, "The application has ended this connection"});
    return false;
  }

  void on_close(const web_socket::closing& /*why*/) override {
    socket_ = nullptr;
    for (const auto& [channel, user] : std::exchange(joined_, {}))
      app_.all->leave(channel, user);
  }

  void subscribe(const std::string& channel, const std::string& auth,
                 const std::string& channel_data) {
    // Without channel_data, the member is who has signed in.
    const bool has_member = is_presence(channel) && !channel_data.empty();
    const auto& described = has_member ? channel_data : user_data_;
    const auto member = is_presence(channel) && described.size() <= longest_channel_data
                            ? parse_object(described)
                            : json{};
    const auto user = text_in(member, has_member ? "user_id" : "id");
    if (!is_channel_name(channel))
      return complain(bad_message, "That is not a channel's name");
    if (channel.starts_with('#')
            ? user_.empty() || channel != "#server-to-user-" + user_
            : is_signed(channel) &&
                  !is_authentic(auth, ':' + channel + (has_member ? ':' + channel_data : "")))
      return refuse(channel, unauthorized, "The signature does not allow this channel");
    if (is_presence(channel) && (user.empty() || user.size() > longest_user_id))
      return refuse(channel, unauthorized,
                    "channel_data needs a user_id of up to 128 bytes, and may have 4096 in all");
    if (joined_.size() >= most_channels && !joined_.contains(channel))
      return refuse(channel, over_quota, "A connection may be in 400 channels");

    if (!joined_.emplace(channel, user).second)
      return welcome(channel, app_.all->describe(channel));
    // Through the inbox, so that it hears just the changes that its list of members lacks.
    app_.all->join(
        channel, user, member.is_object() ? member.value("user_info", json{}) : json{}, id_,
        [&](const channels::summary& now) {
          io_thread::current().replies().post(
              [self = shared_from_this(), channel, now] { self->welcome(channel, now); });
        },
        wait_for_others());
  }

  void welcome(const std::string& channel, const channels::summary& now) {
    const auto joined = joined_.find(channel);
    if (joined == joined_.end())
      return;
    socket_->subscribe(topic_of_channel(channel));
    auto data = json::object();
    if (is_presence(channel)) {
      socket_->subscribe(topic_of_user(joined->second));
      auto ids = json::array();
      for (const auto& each : now.users.items())
        ids.push_back(each.key());
      data["presence"] = {{"ids", ids}, {"hash", now.users}, {"count", now.users.size()}};
    }
    send(frame("pusher_internal:subscription_succeeded", channel, dump(data)));
    if (is_cached(channel))
      send(now.cached.empty() ? dump({{"event", "pusher:cache_miss"}, {"channel", channel}})
                              : now.cached);
  }

  void unsubscribe(const std::string& channel) {
    const auto left = joined_.extract(channel);
    if (!left)
      return;
    const auto& user = left.mapped();
    socket_->unsubscribe(topic_of_channel(channel));
    if (!user.empty() && user != user_ &&
        std::ranges::none_of(joined_, [&](const auto& each) { return each.second == user; }))
      socket_->unsubscribe(topic_of_user(user));
    app_.all->leave(channel, user, wait_for_others());
  }

  void sign_in(const std::string& auth, const std::string& user_data) {
    const auto user = text_in(parse_object(user_data), "id");
    if (!is_authentic(auth, "::user::" + user_data) || user.empty() ||
        user.size() > longest_user_id || (!user_.empty() && user != user_))
      return complain(unauthorized, "Signing in needs a signature, and one user's id");
    user_ = user;
    user_data_ = user_data;
    socket_->subscribe(topic_of_user(user));
    send(frame("pusher:signin_success", "", dump({{"user_data", user_data}})));
  }

  void whisper(const std::string& event, const std::string& channel, json data) {
    const auto limit = app_.site.pusher.client_events;
    const auto joined = joined_.find(channel);
    if (limit == 0 || joined == joined_.end() || !is_signed(channel) ||
        channel.starts_with("private-encrypted-"))
      return complain(bad_message, "Client events are only for the members of a private or a "
                                   "presence channel, while pusher.client_events allows them");
    if (event.size() > longest_event_name)
      return complain(bad_message, "An event's name may have 200 bytes");
    if (const auto now = deadline_clock::now(); now >= window_ends_) {
      window_ends_ = now + 1s;
      whispers_ = 0;
    }
    if (++whispers_ > limit)
      return complain(too_fast, "Too many client events; this one is dropped");
    json made{{"event", event}, {"channel", channel}, {"data", std::move(data)}};
    if (is_presence(channel))
      made["user_id"] = joined->second;
    app_.all->send(channel, dump(made), id_, /*is_kept=*/false);
  }

  [[nodiscard]] bool is_authentic(const std::string& auth,
                                  const std::string& after_socket_id) const {
    const auto& app = app_.site.pusher;
    return is_same_secret(
        auth, app.key + ':' + hmac_sha256(app.secret, format_socket_id(id_) + after_socket_id));
  }

  void send(const std::string& text) const {
    if (socket_)
      socket_->send(text, /*is_binary=*/false);
  }

  // Clients read this event's data as an object.
  void complain(std::uint16_t number, const std::string& message) const {
    send(dump({{"event", "pusher:error"},
               {"data",
                {{"code", number == bad_message ? json{} : json(number)}, {"message", message}}}}));
  }

  /// The second event is the one that a channel's own listeners hear.
  void refuse(const std::string& channel, std::uint16_t number, const std::string& message) const {
    complain(number, message);
    send(frame("pusher:subscription_error", channel,
               dump({{"type", "AuthError"}, {"error", message}, {"status", 401}})));
  }

  void dismiss(const web_socket::closing& why) const {
    complain(why.code, why.reason);
    if (socket_)
      socket_->close_with(why);
  }

  application& app_;
  const std::optional<web_socket::closing> fault_;
  const std::uint64_t id_ = subscriber::new_id();
  websocket* socket_ = nullptr;
  /// Each channel, and the user that it is in a presence one.
  std::map<std::string, std::string> joined_;
  /// Who has signed in.
  std::string user_;
  std::string user_data_;
  bool is_waiting_ = false;
  instant window_ends_{};
  std::size_t whispers_ = 0;
};

} // namespace

void open_client(application& app, http_exchange& call) {
  const auto& site = app.site;
  if (auto refused = refuse_handshake(call.request, site.pusher.origins))
    return call.respond_status(refused->status, std::move(refused->headers));
  const auto user = std::make_shared<client>(app, fault_in(call.request, site.pusher));
  const socket_options options{.max_message_bytes = site.pusher.max_event_bytes,
                               .ping_after = site.websockets.ping_after,
                               .compression = site.websockets.compression};
  upgrade_to_websocket(call, {site, app.hub, options, user->id(), reconnect, reconnect_later},
                       user);
}

} // namespace troupe::pusher
