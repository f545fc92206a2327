#include "daemon/websocket/websocket.hpp"

#include "daemon/http/response_fields.hpp"
#include "daemon/http/socket_connection.hpp"
#include "daemon/net/outbox.hpp"
#include "daemon/syntax/header_text.hpp"
#include "daemon/websocket/buffered_stream.hpp"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace troupe {
namespace {

namespace beast = boost::beast;
namespace ws = beast::websocket;
using boost::system::error_code;
using closing = web_socket::closing;

/// A buffer past the first is freed after use. Output past the second leaves at once.
constexpr std::size_t kept_buffer_bytes = 2048;
constexpr std::size_t bytes_at_once = std::size_t{32} << 10U;

/// A small window keeps a compressing socket near 50 KB.
ws::permessage_deflate compression_for(const socket_options& options) {
  ws::permessage_deflate chosen;
  chosen.server_enable = options.compression;
  chosen.server_max_window_bits = 12;
  chosen.compLevel = 3;
  return chosen;
}

/// The code that Beast has sent for a fault of the client's.
std::uint16_t code_for(error_code error) {
  if (error == ws::error::message_too_big)
    return ws::close_code::too_big;
  if (error == ws::error::bad_frame_payload)
    return ws::close_code::bad_payload;
  return error == ws::condition::protocol_violation ? std::uint16_t{ws::close_code::protocol_error}
                                                    : close_code::abnormal;
}

class connection final : public socket_connection, public websocket {
public:
  connection(io_thread& home, std::unique_ptr<client_link> link, const http_request& request,
             socket_terms terms, std::shared_ptr<socket_user> user)
      : socket_connection{home, std::move(link)}, websocket{terms.hub, terms.id},
        terms_{std::move(terms)}, user_{std::move(user)}, frames_{*link_, [this] { on_output(); }},
        outbox_{link_->wire}, leaving_{home.executor()} {
    frames_.set_option(compression_for(terms_.options));
    frames_.auto_fragment(false);
    frames_.read_message_max(terms_.options.max_message_bytes);
    shake_hands(request);
  }

  void start() override {
    ++terms_.hub.open_sockets;
    if (!frames_.is_open())
      return close();
    expire_after(terms_.options.ping_after);
    is_user_told_ = true;
    user_->on_open(*this);
    flush_later();
    read();
  }

  [[nodiscard]] bool may_bring_request() const noexcept override { return false; }

  void send_elsewhere() override {
    is_leaving_ = true;
    leaving_.expires_at(time_to_leave(terms_.site.php.drain_timeout));
    leaving_.async_wait([this, self = shared_from_this()](error_code error) {
      if (!error)
        close_with({terms_.reload_code});
    });
  }

  void close_if_idle() override {
    if (!is_leaving_)
      close_with({terms_.stop_code});
  }

  void close() override {
    if (has_ended())
      return;
    end_for_user({close_code::abnormal});
    --terms_.hub.open_sockets;
    leaving_.cancel();
    outbox_.clear();
    // It may be inside a topic's fan-out, which must not see it destroyed.
    boost::asio::post(home_.executor(), [self = shared_from_this()] {});
    socket_connection::close();
  }

  void send(std::string_view data, bool is_binary) override {
    if (!user_ || !frames_.is_open() || !has_room())
      return;
    error_code error;
    frames_.binary(is_binary);
    frames_.write(boost::asio::buffer(data), error);
    longest_in_output_ = std::max(longest_in_output_, data.size());
    if (frames_.next_layer().output.size() >= bytes_at_once)
      flush();
  }

  void close_with(const closing& why) override {
    if (!user_ || has_ended())
      return;
    end_for_user(why);
    // The read that is under way ends when the client has answered.
    frames_.async_close({static_cast<ws::close_code>(why.code), why.reason},
                        [this, self = shared_from_this()](error_code) { finish(); });
  }

  void resume_reading() override {
    if (std::exchange(is_paused_, false) && user_)
      read();
  }

  [[nodiscard]] std::size_t unsent_bytes() const noexcept override {
    return frames_.next_layer().output.size() + bytes_in_outbox_;
  }

private:
  void shake_hands(const http_request& request) {
    beast::http::request<beast::http::empty_body> asked{beast::http::verb::get, "/", 11};
    for (const auto* name : {"Host", "Connection", "Upgrade", "Sec-WebSocket-Key",
                             "Sec-WebSocket-Version", "Sec-WebSocket-Extensions"})
      if (const auto value = header_value(request, name); !value.empty())
        asked.set(name, value.substr(0, kept_buffer_bytes));
    response_head head{.status = 101, .reason = {}, .headers = std::move(terms_.options.headers)};
    head.headers.push_back("X-Request-ID: " + request.id);
    frames_.set_option(ws::stream_base::decorator{[&head](ws::response_type& answer) {
      // Otherwise Beast names itself there.
      answer.set(beast::http::field::server, "Troupe");
      list_interim_fields(head, [&](std::string_view name, std::string_view value) {
        constexpr std::size_t longest_field = 60'000;
        if (name.size() + value.size() >= longest_field ||
            has_token("upgrade,sec-websocket-accept,sec-websocket-extensions", name))
          return;
        if (has_token("server", name))
          answer.erase(name);
        answer.insert(name, value);
      });
    }});
    error_code error;
    frames_.accept(asked, error);
  }

  void read() {
    frames_.async_read(input_, [this, self = shared_from_this()](error_code error, std::size_t) {
      if (!error && user_)
        return on_message();
      if (!error)
        return;
      const auto& said = frames_.reason();
      end_for_user(error != ws::error::closed
                       ? closing{code_for(error)}
                       : closing{said.code == 0 ? close_code::no_status : said.code,
                                 {said.reason.data(), said.reason.size()}});
      // A close of our own has aborted the read, and goes on.
      if (error != boost::asio::error::operation_aborted)
        finish();
    });
  }

  void on_message() {
    web_socket::message received{{static_cast<const char*>(input_.cdata().data()), input_.size()},
                                 frames_.got_binary()};
    input_.clear();
    if (input_.capacity() > kept_buffer_bytes)
      input_.shrink_to_fit();
    const auto user = user_;
    home_.with_shared_wake_ups([&] { is_paused_ = !user->on_message(std::move(received)); });
    if (!is_paused_ && user_)
      read();
  }

  void hear(const topic_message& published) override {
    if (const auto user = user_; user && user->on_topic(published))
      send(published.data, published.is_binary);
  }

  /// One long message is no sign of a slow client. A close frame would only wait behind the rest.
  bool has_room() {
    const auto most = terms_.site.websockets.max_queue_bytes;
    if (unsent_bytes() <= most)
      return true;
    flush();
    if (has_ended() || frames_.next_layer().output.size() <= most + longest_in_output_)
      return !has_ended();
    ++terms_.hub.slow_clients;
    link_->wire.reset_on_close();
    close();
    return false;
  }

  // The handshake is written before there is a `shared_from_this`.
  void on_output() {
    if (is_user_told_)
      flush_later();
  }

  void flush_later() {
    if (!std::exchange(is_flush_due_, true))
      boost::asio::post(home_.executor(), [this, self = shared_from_this()] {
        is_flush_due_ = false;
        if (!has_ended() && has_room())
          flush();
      });
  }

  void flush() {
    if (has_ended() || !outbox_.empty())
      return;
    auto& output = frames_.next_layer().output;
    const auto result = outbox_.send(output);
    bytes_in_outbox_ = result == outbox::outcome::waiting ? output.size() : 0;
    output.clear();
    longest_in_output_ = 0;
    if (output.capacity() > kept_buffer_bytes)
      output.shrink_to_fit();
    on_written(result);
  }

  void resume_output() {
    const auto result = outbox_.resume();
    if (result == outbox::outcome::sent)
      flush();
    else
      on_written(result);
  }

  void on_written(outbox::outcome result) {
    if (result == outbox::outcome::failed)
      return close();
    if (result == outbox::outcome::waiting) {
      blocked_since_ = io_clock::now();
      expire_at(std::min(deadline(), blocked_since_ + terms_.site.http.write_timeout));
      wait(socket_event::room, awaits_room_, &connection::resume_output);
    } else if (is_finishing_) {
      end_output();
      drop_input();
    }
    if (const auto user = user_)
      user->on_progress();
  }

  void on_deadline() override {
    const auto now = io_clock::now();
    const auto blocked_until =
        outbox_.empty() ? never : blocked_since_ + terms_.site.http.write_timeout;
    // One that is closing may take the rest of its messages for as long as it keeps reading.
    if (!user_ && blocked_since_ + linger_time > now && blocked_until > now)
      return expire_at(std::min(blocked_since_ + linger_time, blocked_until));
    if (!user_ || blocked_until <= now)
      return close();
    // While nothing is read, or a ping could not leave, silence says nothing.
    const bool was_heard =
        std::exchange(reads_seen_, frames_.next_layer().reads) != frames_.next_layer().reads ||
        is_paused_ || !outbox_.empty();
    if (!was_heard && was_pinged_) {
      close_with({close_code::going_away, "no answer to a ping"});
      return finish();
    }
    was_pinged_ = !was_heard;
    if (error_code ignored; was_pinged_ || is_paused_)
      frames_.ping({}, ignored);
    expire_at(std::min(now + terms_.options.ping_after, blocked_until));
  }

  void end_for_user(const closing& why) {
    if (!user_)
      return;
    unsubscribe_all();
    expire_after(linger_time);
    if (const auto user = std::exchange(user_, nullptr); is_user_told_)
      user->on_close(why);
  }

  /// Beast has said all that it will.
  void finish() {
    if (!std::exchange(is_finishing_, true))
      flush_later();
  }

  void drop_input() {
    const auto what = link_->wire.read(home_.read_buffer()).what;
    if (what == transport::status::ended || what == transport::status::failed)
      close();
    else
      wait(socket_event::input, awaits_input_, &connection::drop_input);
  }

  socket_terms terms_;
  /// Null once the socket has begun to close.
  std::shared_ptr<socket_user> user_;
  ws::stream<buffered_stream> frames_;
  beast::flat_buffer input_;
  outbox outbox_;
  std::size_t bytes_in_outbox_ = 0;
  std::size_t longest_in_output_ = 0;
  io_clock::time_point blocked_since_;
  std::uint64_t reads_seen_ = 1;
  io_timer leaving_;

  bool is_user_told_ = false;
  bool is_paused_ = false;
  bool was_pinged_ = false;
  bool is_leaving_ = false;
  bool is_finishing_ = false;
  bool is_flush_due_ = false;
  bool awaits_room_ = false;
  bool awaits_input_ = false;
};

} // namespace

void upgrade_to_websocket(http_exchange& call, socket_terms terms,
                          std::shared_ptr<socket_user> user) {
  // The exchange lives while its successor is made.
  call.upgrade({}, [&request = call.request, terms = std::move(terms),
                    user = std::move(user)](io_thread& home, std::unique_ptr<client_link> link) {
    return std::make_shared<connection>(home, std::move(link), request, terms, user);
  });
}

} // namespace troupe
