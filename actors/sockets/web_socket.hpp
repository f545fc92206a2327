/// An open WebSocket, as PHP has it: the messages that have come, and the way to its client.
/// Thread: the first section on its PHP thread, and the second on its I/O thread.
/// Lifetime: shared by both sides, so either may finish first.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/core/clock.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace troupe {

namespace close_code {
inline constexpr std::uint16_t normal = 1000;
inline constexpr std::uint16_t going_away = 1001;
inline constexpr std::uint16_t no_status = 1005;
inline constexpr std::uint16_t abnormal = 1006;
inline constexpr std::uint16_t internal_error = 1011;
inline constexpr std::uint16_t restart = 1012;
} // namespace close_code

struct socket_options {
  /// Lines for the 101.
  std::vector<std::string> headers{};
  std::size_t max_message_bytes = 0;
  std::chrono::milliseconds ping_after{};
  bool compression = false;
};

class web_socket {
public:
  struct message {
    std::string data{};
    bool is_binary = false;
  };

  struct closing {
    std::uint16_t code = close_code::normal;
    std::string reason{};
  };

  struct subscription {
    std::string topic;
    bool is_wanted = true;
  };

  /// PHP has done with it. It stays open for as long as it has a subscription.
  struct release {};

  /// It is answered once the client has caught up, or gone.
  struct await_room {
    reply<bool> respond;
  };

  struct resume_reading {};

  using command = std::variant<message, closing, subscription, release, await_room, resume_reading>;

  web_socket(std::uint64_t id, std::size_t max_queue_bytes) noexcept
      : id_{id}, max_queue_bytes_{max_queue_bytes} {}
  web_socket(const web_socket&) = delete;
  web_socket& operator=(const web_socket&) = delete;
  virtual ~web_socket() = default;

  /// As a subscriber. No other on any host is likely to have it.
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }

  /// In order. Any thread may call it.
  void tell(command&& what);

  /// Whether a sender should wait before it sends more.
  [[nodiscard]] bool is_behind() const noexcept {
    return posted_bytes_ + unsent_bytes_ > max_queue_bytes_ / 2;
  }

  /// Nothing if none has come. `wake` is then answered when one does, or the socket closes.
  [[nodiscard]] std::optional<message> take(reply<bool> wake);

  /// Nothing while it is open.
  [[nodiscard]] std::optional<closing> end() const;

protected:
  virtual void post(command&& what) = 0;

  /// False means that no more should be read until `resume_reading`.
  [[nodiscard]] bool put(message received);
  void put(closing ended);

  /// On their way to the I/O thread, and from there to the client.
  std::atomic<std::size_t> posted_bytes_ = 0;
  std::atomic<std::size_t> unsent_bytes_ = 0;

  /// So that a flood of empty messages counts too.
  static constexpr std::size_t bytes_for_each = 64;

private:
  const std::uint64_t id_;
  const std::size_t max_queue_bytes_;

  mutable std::mutex mutex_;
  std::list<message> received_;
  std::size_t received_bytes_ = 0;
  bool is_paused_ = false;
  std::vector<reply<bool>> waiters_;
  std::optional<closing> end_;
};

/// When a client should leave a server that has been replaced. The times are spread over most of
/// the drain time, so that they do not all come back at once.
[[nodiscard]] instant time_to_leave(std::chrono::milliseconds drain_time);

} // namespace troupe
