/// One request and its answer, within a session.
/// Thread: the session's.
/// Lifetime: the session holds it until nghttp2 closes it.
#pragma once

#include "daemon/compression/compressed_body.hpp"
#include "daemon/http/io_thread.hpp"

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::http2 {

class session;

class stream final : public exchange_writer, public std::enable_shared_from_this<stream> {
public:
  /// About this much of a session goes out before the thread's other clients get their turn.
  static constexpr std::size_t bytes_at_once = std::size_t{112} << 10U;

  stream(session& owner, std::int32_t id) noexcept : owner_{owner}, id_{id} {}

  // stream_input.cpp

  void begin();
  void add_field(std::string_view name, std::string_view value);
  void end_head(bool has_body);
  void add_body(std::string_view bytes);
  void end_body();
  [[nodiscard]] bool is_reading() const noexcept { return state_ <= state::reading_body; }
  [[nodiscard]] bool may_bring_request() const noexcept {
    return is_reading() || (state_ == state::handling && exchange_->is_held);
  }

  /// False means that the whole session has to end.
  [[nodiscard]] bool check_deadline(io_clock::time_point now);

  /// It has closed. Returns its exchange, if that was before the end of the answer.
  std::shared_ptr<http_exchange> end();

  // stream_output.cpp

  void take(exchange_event&& message) override;
  void compress_slice();

  /// Appends that much of the body. False means that a file has shrunk.
  [[nodiscard]] bool take_body(std::size_t size, std::string& output);

  /// The answer's last frame has left.
  void on_answered();

private:
  /// In order. A request that is refused goes straight to `handling`.
  enum class state : std::uint8_t {
    reading_head,
    reading_body,
    handling,
    streaming,
    /// All of the body is in `body_`, or in `compressing_`.
    flushing,
    /// The same, but a reset follows it.
    cutting,
    answered,
  };

  void reject(int status) noexcept { rejection_ = rejection_ == 0 ? status : rejection_; }
  void await_answer();
  void refuse_if_rejected();
  void expire_after(io_clock::duration patience);
  void record_outcome();

  void send_interim(const response_head& head);
  void send_whole(response_head& head, payload&& body);
  void send_head(const response_head& head, std::optional<std::size_t> body_size);
  void send_more(payload&& part);
  void reset(std::uint32_t code);
  [[nodiscard]] ssize_t offer_body(std::size_t room, std::uint32_t& flags);

  [[nodiscard]] http_handler& handler() const;
  [[nodiscard]] request_outcome outcome() const {
    return {status_, body_bytes_, io_clock::now() - began_at_};
  }

  session& owner_;
  std::int32_t id_;
  state state_ = state::reading_head;
  std::shared_ptr<http_exchange> exchange_;
  io_clock::time_point began_at_ = io_clock::now();
  io_clock::time_point deadline_ = never;

  std::size_t head_bytes_ = 0;
  std::size_t declared_size_ = 0;
  std::string cookies_;
  int rejection_ = 0;
  bool has_host_ = false;
  bool expects_continue_ = false;

  /// 0 until the answer begins.
  int status_ = 0;
  std::list<payload> body_;
  /// Of the first part.
  std::size_t sent_ = 0;
  std::size_t body_bytes_ = 0;
  std::unique_ptr<compressed_body> compressing_;
};

} // namespace troupe::http2
