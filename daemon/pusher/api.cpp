// The signed HTTP API.

#include "config/text.hpp"
#include "daemon/pusher/channels.hpp"
#include "daemon/pusher/pusher.hpp"
#include "daemon/syntax/ascii.hpp"
#include "daemon/syntax/digests.hpp"
#include "daemon/syntax/header_text.hpp"

#include <boost/url/parse_query.hpp>
#include <boost/url/pct_string_view.hpp>

namespace troupe::pusher {
namespace {

constexpr std::int64_t most_seconds_of_skew = 600;
constexpr std::size_t most_at_once = 100;

struct refused_call {
  int status;
  std::string error;
};

struct event {
  std::string channel;
  std::string frame;
  std::uint64_t except;
};

std::map<std::string, std::string> parameters_of(const http_request& request) {
  std::map<std::string, std::string> all;
  const auto parsed = boost::urls::parse_query(request.query);
  if (!parsed)
    throw refused_call{400, "The query is malformed"};
  const boost::urls::encoding_opts as_form{/*space_as_plus=*/true};
  for (const auto& each : *parsed)
    all[lower_case(each.key.decode(as_form))] = each.value.decode(as_form);
  return all;
}

std::string decoded(std::string_view path) {
  const auto encoded = boost::urls::make_pct_string_view(path);
  return encoded ? encoded->decode() : std::string{path};
}

class api_call {
public:
  api_call(application& app, const http_request& request)
      : app_{app}, request_{request}, query_{parameters_of(request)} {}

  /// It publishes nothing until all of the request has been found right.
  json run(std::string_view path) {
    authenticate();
    const bool is_post = request_.method == "POST";
    if (!is_post && request_.method != "GET")
      throw refused_call{404, "There is no such call"};
    const auto body = is_post ? signed_body() : "";
    if (is_post && path == "events")
      return trigger(object_in(body));
    if (is_post && path == "batch_events")
      return trigger_batch(object_in(body).value("batch", json{}));
    if (!is_post && path == "channels")
      return list_channels();

    const auto kind = take_until(path, '/');
    const auto name = decoded(take_until(path, '/'));
    if (is_post && kind == "users" && path == "terminate_connections") {
      user_to_disconnect = name;
      return json::object();
    }
    if (is_post || kind != "channels" || (!path.empty() && path != "users"))
      throw refused_call{404, "There is no such call"};
    return path.empty() ? describe_channel(name) : list_users(name);
  }

  std::vector<event> events;
  std::optional<std::string> user_to_disconnect;

private:
  void authenticate() {
    const auto& app = app_.site.pusher;
    const auto signature = query_["auth_signature"];
    query_.erase("auth_signature");
    std::vector<std::string> pairs;
    pairs.reserve(query_.size());
    for (const auto& [name, value] : query_)
      pairs.push_back(std::string{name}.append("=").append(value));
    const auto is_signed_as = [&](const std::string& path) {
      const auto text = request_.method + '\n' + path + '\n' + joined(pairs, "&");
      return is_same_secret(signature, hmac_sha256(app.secret, text));
    };
    // The PHP library signs a user's id as it is, and only then has it escaped.
    if (query_["auth_key"] != app.key ||
        !(is_signed_as(std::string{request_.path()}) || is_signed_as(decoded(request_.path()))))
      throw refused_call{401, "The key or the signature is wrong"};
    const std::int64_t signed_at =
        ascii::to_number<std::uint32_t>(query_["auth_timestamp"]).value_or(0);
    if (std::abs(signed_at - std::time(nullptr)) > most_seconds_of_skew)
      throw refused_call{401, "auth_timestamp is more than 600 seconds from this server's time"};
  }

  std::string signed_body() {
    std::string text(request_.body.size(), '\0');
    request_.body.read(0, text);
    if (const auto& sum = query_["body_md5"]; sum != md5(text) && !(sum.empty() && text.empty()))
      throw refused_call{401, "body_md5 is not that of the body"};
    return text;
  }

  static json object_in(const std::string& text) {
    auto parsed = parse_object(text);
    if (!parsed.is_object())
      throw refused_call{400, "The body must be a JSON object"};
    return parsed;
  }

  static void require_name(const std::string& channel) {
    if (!is_channel_name(channel))
      throw refused_call{400, in_quotes(channel) + " is not a channel's name"};
  }

  [[nodiscard]] json facts_of(const std::string& channel, const std::string& wanted) const {
    auto facts = json::object();
    if (wanted.empty())
      return facts;
    const auto now = app_.all->describe(channel);
    if (has_token(wanted, "user_count") && is_presence(channel))
      facts["user_count"] = now.users.size();
    if (has_token(wanted, "subscription_count"))
      facts["subscription_count"] = now.subscriptions;
    if (has_token(wanted, "cache"))
      facts["cache"] =
          now.cached.empty() ? json{} : json{{"data", text_in(parse_object(now.cached), "data")}};
    return facts;
  }

  void add_event(const json& given, const std::string& channel) {
    const auto name = text_in(given, "name");
    const auto data = given.is_object() ? given.value("data", json{}) : json{};
    require_name(channel);
    if (name.empty() || name.size() > longest_event_name || !data.is_string())
      throw refused_call{400, "An event needs a name of up to 200 bytes, and its data as a string"};
    if (const auto limit = app_.site.pusher.max_event_bytes;
        data.get_ref<const std::string&>().size() > limit)
      throw refused_call{413, "An event's data may have " + std::to_string(limit) +
                                  " bytes (pusher.max_event_bytes)"};
    events.push_back(
        {channel, frame(name, channel, data), parse_socket_id(text_in(given, "socket_id"))});
  }

  static void require_list(const json& given, const char* name) {
    if (!given.is_array() || given.empty() || given.size() > most_at_once)
      throw refused_call{400, std::string{name} + " must be a list of 1 to 100"};
  }

  json trigger(const json& given) {
    const auto named = given.contains("channel") ? json::array({given["channel"]})
                                                 : given.value("channels", json{});
    require_list(named, "channels");
    auto answer = json::object();
    for (const auto& each : named) {
      const auto channel = each.is_string() ? each.get<std::string>() : "";
      add_event(given, channel);
      if (given.contains("info"))
        answer["channels"][channel] = facts_of(channel, text_in(given, "info"));
    }
    return answer;
  }

  json trigger_batch(const json& batch) {
    require_list(batch, "batch");
    auto facts = json::array();
    for (const auto& each : batch) {
      add_event(each, text_in(each, "channel"));
      facts.push_back(facts_of(text_in(each, "channel"), text_in(each, "info")));
    }
    const bool is_wanted =
        std::ranges::any_of(batch, [](const json& each) { return each.contains("info"); });
    return is_wanted ? json{{"batch", facts}} : json::object();
  }

  json list_channels() {
    auto found = json::object();
    for (const auto& each : app_.all->occupied())
      if (each.starts_with(query_["filter_by_prefix"]))
        found[each] = facts_of(each, query_["info"]);
    return {{"channels", found}};
  }

  json describe_channel(const std::string& channel) {
    require_name(channel);
    auto facts = facts_of(channel, query_["info"]);
    facts["occupied"] = app_.all->describe(channel).subscriptions > 0;
    return facts;
  }

  [[nodiscard]] json list_users(const std::string& channel) const {
    if (!is_presence(channel))
      throw refused_call{400, "Only a presence channel has users"};
    const auto now = app_.all->describe(channel);
    auto users = json::array();
    for (const auto& each : now.users.items())
      users.push_back({{"id", each.key()}});
    return {{"users", users}};
  }

  application& app_;
  const http_request& request_;
  std::map<std::string, std::string> query_;
};

/// It answers as it ends, which is when all that was published has been taken, or has failed.
class pending_answer {
public:
  pending_answer(std::shared_ptr<http_exchange> call, std::string body)
      : call_{std::move(call)}, body_{std::move(body)} {}
  pending_answer(const pending_answer&) = delete;
  pending_answer& operator=(const pending_answer&) = delete;
  ~pending_answer() {
    if (has_failed_)
      call_->respond_text(503, "application/json", R"({"error":"Redis has not taken the event"})");
    else
      call_->respond_text(200, "application/json", body_);
  }

  static topics::completion share_of(std::shared_ptr<pending_answer> whole) {
    return [whole = std::move(whole)](const std::string& failure) {
      if (!failure.empty())
        whole->has_failed_ = true;
    };
  }

private:
  std::shared_ptr<http_exchange> call_;
  std::string body_;
  std::atomic<bool> has_failed_ = false;
};

} // namespace

void answer_api(application& app, const std::shared_ptr<http_exchange>& call,
                std::string_view path) {
  try {
    api_call asked{app, call->request};
    const auto whole = std::make_shared<pending_answer>(call, dump(asked.run(path)));
    for (auto& [channel, frame, except] : asked.events)
      app.all->send(channel, std::move(frame), except, /*is_kept=*/true,
                    pending_answer::share_of(whole));
    if (asked.user_to_disconnect)
      app.all->disconnect(*asked.user_to_disconnect, pending_answer::share_of(whole));
  } catch (const refused_call& refused) {
    call->respond_text(refused.status, "application/json", dump({{"error", refused.error}}));
  }
}

} // namespace troupe::pusher
