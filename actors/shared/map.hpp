/// Keys and values between any threads, as their users see them: the messages that a map takes,
/// and its answers. Each is answered exactly once. Where the values are kept is up to a subclass.
/// Thread: any.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/core/clock.hpp"
#include "actors/core/value.hpp"
#include "actors/shared/entry.hpp"
#include "actors/shared/route.hpp"

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace troupe::shared {

class map : public entry {
public:
  /// 1 and "1" differ.
  using key = std::variant<std::int64_t, std::string>;
  using key_view = std::variant<std::int64_t, std::string_view>;

  /// Null stands for an absent key.
  using content = std::shared_ptr<const value>;

  struct found {
    content held{};
    instant expires = never;
  };

  struct written {
    bool applied = false;
    content before{};
    std::optional<refusal> refused{};
  };

  struct read {
    key which{};
    reply<found> respond{};
  };

  struct write {
    key which{};
    /// Null removes the key.
    content next{};
    /// If given, the write applies only while the key has the same bytes and handles.
    std::optional<content> expected{};
    /// If not given, a key that exists keeps its own.
    std::optional<instant> expires{};
    reply<written> respond{};
  };

  /// The answer is how many keys went.
  struct clear {
    reply<std::size_t> respond{};
  };

  struct count {
    reply<std::size_t> respond{};
  };

  struct list {
    std::size_t most = std::numeric_limits<std::size_t>::max();
    reply<std::vector<key>> respond{};
  };

  /// From its own timer: some keys have expired, and nobody has asked since.
  struct sweep {};

  /// A map moves in parts, one for each `move_to`, and takes messages in between. A later part
  /// repeats the keys that have changed since, with null for one that has gone.
  struct arrive {
    std::vector<std::pair<key, found>> rows{};
    bool is_first = false;
    bool is_last = true;
  };

  using message =
      std::variant<read, write, clear, count, list, arrive, sweep, stand_in<map>, move_to<map>>;

  [[nodiscard]] static key_view view_of(const key& which) {
    return std::visit([](const auto& each) { return key_view{each}; }, which);
  }

  [[nodiscard]] static key copy_of(key_view which) {
    if (const auto* text = std::get_if<std::string_view>(&which))
      return std::string{*text};
    return std::get<std::int64_t>(which);
  }

  void tell(message&& what) {
    count_op();
    deliver(std::move(what));
  }

  /// `tell`, for a message that its twin has counted.
  virtual void deliver(message&& what) = 0;

  /// What `read` would answer, if the store can tell at once. Otherwise the caller must ask.
  [[nodiscard]] std::optional<content> read_now(key_view which) {
    auto known = look_up(which);
    if (known)
      count_op();
    return known;
  }

  [[nodiscard]] std::optional<std::size_t> max_entries() const noexcept { return max_entries_; }

  [[nodiscard]] static refusal full(std::size_t keys);

protected:
  map(std::shared_ptr<account> holdings, std::optional<std::size_t> max_entries) noexcept
      : entry{entry_type::map, std::move(holdings)}, max_entries_{max_entries} {}

  [[nodiscard]] report report_of(std::size_t keys, std::vector<std::string> sample_keys) const;

private:
  [[nodiscard]] virtual std::optional<content> look_up(key_view /*which*/) const { return {}; }

  std::optional<std::size_t> max_entries_;
};

} // namespace troupe::shared
