// A session's bytes, its deadlines and its end.

#include "daemon/http2/session.hpp"
#include "daemon/http2/http2.hpp"

#include <boost/asio/post.hpp>

#include <array>

namespace troupe {

std::shared_ptr<client_connection> speak_http2(io_thread& home, std::unique_ptr<client_link> link) {
  return std::make_shared<http2::session>(home, std::move(link));
}

} // namespace troupe

namespace troupe::http2 {
namespace {

/// A body is spooled as it comes, so these cost no memory. They only have to fill a long line.
constexpr std::uint32_t stream_window = 1U << 20U;
constexpr std::int32_t session_window = 4 * stream_window;

/// More than this wait only for a client that provokes frames and reads none.
constexpr std::size_t most_queued_frames = 4096;

} // namespace

session::session(io_thread& home, std::unique_ptr<client_link> link)
    : socket_connection{home, std::move(link)}, outbox_{link_->wire} {}

session::~session() {
  nghttp2_session_del(frames_);
}

void session::start() {
  if (!frames_)
    return close();
  const auto own = std::to_array<nghttp2_settings_entry>(
      {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_streams},
       {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window}});
  nghttp2_submit_settings(frames_, NGHTTP2_FLAG_NONE, own.data(), own.size());
  nghttp2_session_set_local_window_size(frames_, NGHTTP2_FLAG_NONE, 0, session_window);
  check_by(idle_until_ = io_clock::now() + home_.config().header_timeout);
  consume(std::exchange(link_->unread, {}));
}

void session::receive() {
  const auto buffer = home_.read_buffer();
  const auto [what, count] = link_->wire.read(buffer);
  if (what == transport::status::failed || what == transport::status::ended)
    close();
  else if (what == transport::status::needs_room)
    wait(socket_event::room, awaits_room_to_read_, &session::receive);
  else
    consume({buffer.data(), count});
}

void session::consume(std::string_view input) {
  if (now_ != phase::lingering) {
    if (nghttp2_session_mem_recv(frames_, reinterpret_cast<const std::uint8_t*>(input.data()),
                                 input.size()) < 0 ||
        nghttp2_session_get_outbound_queue_size(frames_) > most_queued_frames)
      return close();
    if (nghttp2_session_want_write(frames_) != 0 || nghttp2_session_want_read(frames_) == 0)
      flush_later();
  }
  wait(socket_event::input, awaits_input_, &session::receive);
}

void session::flush_later() {
  if (!std::exchange(is_flush_due_, true))
    boost::asio::post(home_.executor(), [this, self = shared_from_this()] {
      is_flush_due_ = false;
      flush();
    });
}

void session::compress_later(std::int32_t id) {
  to_compress_.push_back(id);
  flush_later();
}

void session::flush() {
  if (has_ended() || now_ == phase::lingering || !outbox_.empty())
    return;
  for (const auto id : std::exchange(to_compress_, {}))
    if (const auto found = streams_.find(id); found != streams_.end())
      found->second->compress_slice();

  auto& output = home_.head_buffer();
  output.clear();
  if (nghttp2_session_send(frames_) != 0)
    return close();
  const auto result = outbox_.send(output);
  // nghttp2 may hold a frame that did not fit, and does not count that one as wanting to write.
  if (result == outbox::outcome::sent && output.size() >= stream::bytes_at_once)
    flush_later();
  else
    on_written(result);
}

void session::resume_output() {
  const auto result = outbox_.resume();
  if (result != outbox::outcome::sent)
    return on_written(result);
  blocked_until_ = never;
  flush_later();
}

void session::on_written(outbox::outcome result) {
  if (result == outbox::outcome::failed)
    return close();
  if (result == outbox::outcome::waiting) {
    moved_at_ = io_clock::now();
    check_by(blocked_until_ = moved_at_ + home_.config().write_timeout);
    return wait(socket_event::room, awaits_room_, &session::resume_output);
  }
  if (nghttp2_session_want_read(frames_) == 0 && nghttp2_session_want_write(frames_) == 0)
    linger();
}

void session::check_by(io_clock::time_point when) {
  if (when < deadline())
    expire_at(when);
}

void session::on_deadline() {
  const auto now = io_clock::now();
  if (now_ == phase::lingering)
    return linger_on();
  if (blocked_until_ <= now)
    return close();
  if (idle_until_ <= now) {
    idle_until_ = never;
    name_last_stream();
  }
  expire_at(std::min(idle_until_, blocked_until_));
  for (const auto& [id, each] : streams_)
    if (!each->check_deadline(now))
      return close();
}

void session::open_stream(std::int32_t id) {
  // A reset frees a stream's place, but PHP may run on, so that work has a bound of its own.
  std::erase_if(abandoned_, [](const auto& each) { return each.expired(); });
  // nghttp2 admits streams until the GOAWAY has left, which tells the client to send them again.
  if (abandoned_.size() >= most_streams || now_ > phase::warned) {
    nghttp2_submit_rst_stream(frames_, NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
    return;
  }
  const auto& opened = streams_[id] = std::make_shared<stream>(*this, id);
  nghttp2_session_set_stream_user_data(frames_, id, opened.get());
  idle_until_ = never;
  opened->begin();
}

void session::end_stream(std::int32_t id) {
  const auto ended = streams_.extract(id);
  if (!ended)
    return;
  if (auto unfinished = ended.mapped()->end())
    abandoned_.emplace_back(unfinished);
  if (streams_.empty())
    check_by(idle_until_ = io_clock::now() + home_.config().keep_alive_timeout);
}

bool session::may_bring_request() const noexcept {
  return now_ <= phase::warned || std::ranges::any_of(streams_, [](const auto& each) {
           return each.second->may_bring_request();
         });
}

void session::send_elsewhere() {
  if (has_ended() || now_ != phase::open)
    return;
  now_ = phase::warned;
  nghttp2_submit_shutdown_notice(frames_);
  flush_later();
}

void session::close_if_idle() {
  // A request may have arrived that the loop has not yet told us of.
  if (!has_ended() && now_ <= phase::warned)
    receive();
  if (!has_ended())
    name_last_stream();
}

void session::name_last_stream() {
  if (now_ > phase::warned)
    return;
  now_ = phase::finishing;
  nghttp2_submit_goaway(frames_, NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(frames_), NGHTTP2_NO_ERROR, nullptr,
                        0);
  flush_later();
}

// A client that is still reading an answer goes on sending window updates. A closed socket would
// answer one with a reset, and drop what it had yet to send.
void session::linger() {
  now_ = phase::lingering;
  while (!streams_.empty())
    end_stream(streams_.begin()->first);
  end_output();
  expire_at(moved_at_ + linger_time);
}

void session::linger_on() {
  const auto now = io_clock::now();
  const auto unsent = link_->wire.unsent();
  if (std::exchange(unsent_, unsent) != unsent)
    moved_at_ = now;
  if (now >= moved_at_ + (unsent > 0 ? home_.config().write_timeout : linger_time))
    return close();
  expire_after(linger_time);
}

void session::close() {
  if (has_ended())
    return;
  while (!streams_.empty())
    end_stream(streams_.begin()->first);
  outbox_.clear();
  socket_connection::close();
}

} // namespace troupe::http2
