/// One client's HTTP/2 connection. nghttp2 does the frames, the windows and HPACK. This moves its
/// bytes, keeps the streams, and bounds what a client can make the server hold.
/// Thread: its I/O thread.
#pragma once

#include "daemon/http/socket_connection.hpp"
#include "daemon/http2/stream.hpp"
#include "daemon/net/outbox.hpp"

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

namespace troupe::http2 {

class session final : public socket_connection {
public:
  static constexpr std::uint32_t most_streams = 100;

  session(io_thread& home, std::unique_ptr<client_link> link);
  ~session() override;

  void start() override;
  [[nodiscard]] bool may_bring_request() const noexcept override;
  void send_elsewhere() override;
  void close_if_idle() override;
  void close() override;

  // For its streams.

  using socket_connection::linger_time;

  [[nodiscard]] io_thread& home() const noexcept { return home_; }
  [[nodiscard]] client_link& link() const noexcept { return *link_; }
  [[nodiscard]] nghttp2_session* frames() const noexcept { return frames_; }

  /// The answers that are ready together leave in one write.
  void flush_later();

  /// Has `stream::check_deadline` called by then.
  void check_by(io_clock::time_point when);

  /// Has `stream::compress_slice` called, once the thread's other clients have had a turn.
  void compress_later(std::int32_t id);

  /// When any stream's body last moved towards the client.
  [[nodiscard]] io_clock::time_point moved_at() const noexcept { return moved_at_; }

private:
  /// In order. Any may give way to the end.
  enum class phase : std::uint8_t {
    open,
    /// The client has been told to open no more streams. Some may be on their way.
    warned,
    /// It has been told which stream is the last.
    finishing,
    lingering,
  };

  // session_frames.cpp
  struct callbacks;
  [[nodiscard]] nghttp2_session* open_frames();

  // session.cpp
  void receive();
  void consume(std::string_view input);
  void flush();
  void resume_output();
  void on_written(outbox::outcome result);
  void on_deadline() override;
  void open_stream(std::int32_t id);
  void end_stream(std::int32_t id);
  void name_last_stream();
  void linger();
  void linger_on();

  nghttp2_session* frames_ = open_frames();
  outbox outbox_;
  std::unordered_map<std::int32_t, std::shared_ptr<stream>> streams_;
  /// Those of streams that were reset. Each lives as long as PHP works on it.
  std::vector<std::weak_ptr<http_exchange>> abandoned_;
  std::vector<std::int32_t> to_compress_;
  phase now_ = phase::open;
  /// Of the head or trailer that is being read, once unpacked.
  std::size_t unpacked_bytes_ = 0;
  /// What the socket held at the last look, while lingering.
  std::size_t unsent_ = 0;

  io_clock::time_point moved_at_{};
  /// These two are `never` while it has streams, and while the socket takes all.
  io_clock::time_point idle_until_ = never;
  io_clock::time_point blocked_until_ = never;

  bool is_flush_due_ = false;
  bool awaits_input_ = false;
  bool awaits_room_ = false;
  bool awaits_room_to_read_ = false;
};

} // namespace troupe::http2
