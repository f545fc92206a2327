/// The small values that a thread has lately read from any map. A copy is good while the version
/// that the map's actor publishes for its key stands still, and until the key expires.
/// Thread: each has its own.
#pragma once

#include "actors/shared/map.hpp"

#include <boost/container/string.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <string_view>
#include <vector>

namespace troupe::shared {

class read_cache {
public:
  /// Past either of these two it starts again.
  static constexpr std::size_t most_copies = 32768;
  static constexpr std::size_t most_bytes_in_all = 2U << 20U;
  /// Of a key and its value together.
  static constexpr std::size_t max_bytes = 512;

  struct question {
    entry_id source;
    map::key_view which;
    std::size_t hash;
    /// Read before the actor is asked, so that a write in between makes the copy stale.
    std::uint64_t version;
  };

  [[nodiscard]] static read_cache& of_this_thread();

  [[nodiscard]] std::optional<map::content> find(const question& asked);

  /// Skips a value that is large, or that would keep an entry alive.
  void keep(const question& asked, const map::found& got);

private:
  /// Small, so that many fit in the processor's cache.
  struct slot {
    entry_id source = 0;
    std::uint64_t version = 0;
    instant expires = never;
    std::uint16_t key_size = 0;
    bool key_is_text = false;
    /// The key's bytes, and then the value's unless it is absent. This type of string has room for
    /// a short key and a number in the slot itself.
    boost::container::string bytes;
  };

  [[nodiscard]] std::uint32_t place_of(const question& asked) const noexcept;
  [[nodiscard]] map::content lend(std::string_view bytes);

  /// Keys may come from clients. Those with one hash replace each other, and the seed keeps the
  /// rest from being aimed at one bucket.
  std::uint64_t seed_ = std::mt19937_64{std::random_device{}()}() | 1U;
  /// Apart from the slots, so that the table and its gaps stay in the processor's cache.
  boost::unordered_flat_map<std::uint32_t, std::uint32_t> indexes_;
  std::vector<slot> slots_;
  std::size_t bytes_ = 0;
  /// What `find` last returned. It is used again once its reader has let go.
  std::shared_ptr<value> lent_;
};

} // namespace troupe::shared
