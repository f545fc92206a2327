/// The words of the Pusher protocol, version 7.
/// Thread: any.
#pragma once

#include <nlohmann/json.hpp>

#include <cstdint>
#include <string>
#include <string_view>

namespace troupe::pusher {

using nlohmann::json;

inline constexpr std::size_t longest_event_name = 200;

[[nodiscard]] bool is_channel_name(std::string_view name);
[[nodiscard]] inline bool is_presence(std::string_view channel) {
  return channel.starts_with("presence-");
}
[[nodiscard]] inline bool is_signed(std::string_view channel) {
  return channel.starts_with("private-") || is_presence(channel);
}
[[nodiscard]] bool is_cached(std::string_view channel);

/// The topics, in this server alone, that a channel's and a user's sockets hear.
[[nodiscard]] std::string topic_of_channel(std::string_view channel);
[[nodiscard]] std::string topic_of_user(std::string_view user);

/// A subscriber's id, as digits, a dot and digits; and back, or 0.
[[nodiscard]] std::string format_socket_id(std::uint64_t id);
[[nodiscard]] std::uint64_t parse_socket_id(std::string_view text);

/// An object, or else null. It may nest 64 deep.
[[nodiscard]] json parse_object(std::string_view text);

/// A member that is a string or a whole number. Otherwise empty.
[[nodiscard]] std::string text_in(const json& object, const char* name);

[[nodiscard]] std::string dump(const json& value);

/// `data` goes as a string. An empty channel is left out.
[[nodiscard]] std::string frame(std::string_view event, std::string_view channel,
                                const std::string& data);

} // namespace troupe::pusher
