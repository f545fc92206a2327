#include "daemon/pusher/wire.hpp"

#include "actors/sockets/topics.hpp"
#include "config/text.hpp"
#include "daemon/syntax/ascii.hpp"

namespace troupe::pusher {
namespace {

// Writing or copying a value recurses. The parser's callback could tell the depth, but with one it
// takes quadratic time over a list of objects.
bool is_too_deep(std::string_view text) {
  constexpr int deepest = 64;
  int depth = 0;
  bool is_in_string = false;
  for (std::size_t at = 0; at < text.size() && depth <= deepest; ++at) {
    const char each = text[at];
    if (each == '"')
      is_in_string = !is_in_string;
    else if (is_in_string)
      at += each == '\\' ? 1 : 0;
    else if (each == '[' || each == '{')
      ++depth;
    else if (each == ']' || each == '}')
      --depth;
  }
  return depth > deepest;
}

} // namespace

bool is_channel_name(std::string_view name) {
  constexpr std::size_t longest = 200;
  name.remove_prefix(name.starts_with('#') ? 1 : 0);
  return !name.empty() && name.size() <= longest && ascii::is_word(name, "-_=@,.;");
}

bool is_cached(std::string_view channel) {
  return channel.starts_with("cache-") || channel.starts_with("private-cache-") ||
         channel.starts_with("private-encrypted-cache-") || channel.starts_with("presence-cache-");
}

std::string topic_of_channel(std::string_view channel) {
  return std::string{topics::pusher_prefix}.append("channel:").append(channel);
}

std::string topic_of_user(std::string_view user) {
  return std::string{topics::pusher_prefix}.append("user:").append(user);
}

std::string format_socket_id(std::uint64_t id) {
  return std::to_string(id >> 32U) + '.' + std::to_string(static_cast<std::uint32_t>(id));
}

std::uint64_t parse_socket_id(std::string_view text) {
  const auto high = ascii::to_number<std::uint32_t>(take_until(text, '.'));
  const auto low = ascii::to_number<std::uint32_t>(text);
  return high && low ? std::uint64_t{*high} << 32U | *low : 0;
}

json parse_object(std::string_view text) {
  if (is_too_deep(text))
    return {};
  auto parsed = json::parse(text, nullptr, /*allow_exceptions=*/false);
  return parsed.is_object() ? std::move(parsed) : json{};
}

std::string text_in(const json& object, const char* name) {
  const auto found = object.find(name);
  if (found == object.end())
    return "";
  return found->is_string()           ? found->get<std::string>()
         : found->is_number_integer() ? found->dump()
                                      : "";
}

std::string dump(const json& value) {
  return value.dump(-1, ' ', false, json::error_handler_t::replace);
}

std::string frame(std::string_view event, std::string_view channel, const std::string& data) {
  json made{{"event", event}, {"data", data}};
  if (!channel.empty())
    made["channel"] = channel;
  return dump(made);
}

} // namespace troupe::pusher
