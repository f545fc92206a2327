// From nghttp2's callbacks to the session and its streams.

#include "daemon/http2/session.hpp"

namespace troupe::http2 {
namespace {

/// Each 16 KiB. It is enough for the largest `http.max_header_bytes`.
constexpr std::size_t most_continuations = 64;

/// A byte of HPACK can repeat a field of 4 KiB, which nghttp2 checks each time. So a head is not
/// read to its end, for its 431, if it unpacks to more than this.
constexpr std::size_t most_unpacked_bytes = std::size_t{2} << 20U;

/// A client may reset this many streams at once, and then this many a second.
constexpr std::uint64_t reset_burst = 1000;
constexpr std::uint64_t reset_rate = 33;

std::string_view view(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

/// Null for one that was refused.
stream* stream_of(nghttp2_session* frames, std::int32_t id) {
  return static_cast<stream*>(nghttp2_session_get_stream_user_data(frames, id));
}

bool is_request_head(const nghttp2_frame* frame) {
  return frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST;
}

bool ends_stream(const nghttp2_frame* frame) {
  return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
         (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

} // namespace

struct session::callbacks {
  static session& self(void* data) { return *static_cast<session*>(data); }

  static int begin_head(nghttp2_session* /*frames*/, const nghttp2_frame* frame, void* data) {
    self(data).unpacked_bytes_ = 0;
    if (is_request_head(frame))
      self(data).open_stream(frame->hd.stream_id);
    return 0;
  }

  // A trailer must not pass for a header, which a proxy in front would have checked.
  static int field(nghttp2_session* frames, const nghttp2_frame* frame, const std::uint8_t* name,
                   std::size_t name_size, const std::uint8_t* value, std::size_t value_size,
                   std::uint8_t /*flags*/, void* data) {
    if ((self(data).unpacked_bytes_ += name_size + value_size) > most_unpacked_bytes)
      return NGHTTP2_ERR_CALLBACK_FAILURE;
    if (auto* own = stream_of(frames, frame->hd.stream_id); own && is_request_head(frame))
      own->add_field(view(name, name_size), view(value, value_size));
    return 0;
  }

  static int body(nghttp2_session* frames, std::uint8_t /*flags*/, std::int32_t id,
                  const std::uint8_t* bytes, std::size_t size, void* /*data*/) {
    if (auto* own = stream_of(frames, id))
      own->add_body(view(bytes, size));
    return 0;
  }

  static int received(nghttp2_session* frames, const nghttp2_frame* frame, void* data) {
    if (frame->hd.type == NGHTTP2_PING && (frame->hd.flags & NGHTTP2_FLAG_ACK) != 0 &&
        self(data).now_ == phase::warned)
      self(data).name_last_stream();
    auto* own = stream_of(frames, frame->hd.stream_id);
    if (own && is_request_head(frame))
      own->end_head(/*has_body=*/!ends_stream(frame));
    if (own && ends_stream(frame))
      own->end_body();
    return 0;
  }

  static ssize_t write(nghttp2_session* /*frames*/, const std::uint8_t* bytes, std::size_t size,
                       int /*flags*/, void* data) {
    auto& output = self(data).home_.head_buffer();
    if (output.size() >= stream::bytes_at_once)
      return NGHTTP2_ERR_WOULDBLOCK;
    output.append(view(bytes, size));
    return static_cast<ssize_t>(size);
  }

  static int write_body(nghttp2_session* /*frames*/, nghttp2_frame* /*frame*/,
                        const std::uint8_t* head, std::size_t size, nghttp2_data_source* source,
                        void* data) {
    constexpr std::size_t head_size = 9;
    auto& output = self(data).home_.head_buffer();
    const auto before = output.size();
    if (before >= stream::bytes_at_once)
      return NGHTTP2_ERR_WOULDBLOCK;
    if (static_cast<stream*>(source->ptr)->take_body(size, output.append(view(head, head_size))))
      return 0;
    output.resize(before);
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }

  static int sent(nghttp2_session* frames, const nghttp2_frame* frame, void* data) {
    if (frame->hd.type == NGHTTP2_DATA || frame->hd.type == NGHTTP2_HEADERS)
      self(data).moved_at_ = io_clock::now();
    // Its answer shows that the client has had the warning. Queued any sooner, it would overtake.
    if (frame->hd.type == NGHTTP2_GOAWAY && self(data).now_ == phase::warned)
      nghttp2_submit_ping(frames, NGHTTP2_FLAG_NONE, nullptr);
    if (auto* own = stream_of(frames, frame->hd.stream_id); own && ends_stream(frame))
      own->on_answered();
    return 0;
  }

  // Otherwise the client would wait for ever for an answer whose head is too large.
  static int not_sent(nghttp2_session* frames, const nghttp2_frame* frame, int error,
                      void* /*data*/) {
    if (frame->hd.type == NGHTTP2_HEADERS && error == NGHTTP2_ERR_FRAME_SIZE_ERROR)
      nghttp2_submit_rst_stream(frames, NGHTTP2_FLAG_NONE, frame->hd.stream_id,
                                NGHTTP2_INTERNAL_ERROR);
    return 0;
  }

  static int closed(nghttp2_session* /*frames*/, std::int32_t id, std::uint32_t /*error*/,
                    void* data) {
    self(data).end_stream(id);
    return 0;
  }
};

// The session takes copies of the table and the options.
nghttp2_session* session::open_frames() {
  nghttp2_session_callbacks* table = nullptr;
  nghttp2_option* options = nullptr;
  nghttp2_session* opened = nullptr;
  if (nghttp2_session_callbacks_new(&table) == 0 && nghttp2_option_new(&options) == 0) {
    nghttp2_session_callbacks_set_on_begin_headers_callback(table, callbacks::begin_head);
    nghttp2_session_callbacks_set_on_header_callback(table, callbacks::field);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(table, callbacks::body);
    nghttp2_session_callbacks_set_on_frame_recv_callback(table, callbacks::received);
    nghttp2_session_callbacks_set_send_callback(table, callbacks::write);
    nghttp2_session_callbacks_set_send_data_callback(table, callbacks::write_body);
    nghttp2_session_callbacks_set_on_frame_send_callback(table, callbacks::sent);
    nghttp2_session_callbacks_set_on_frame_not_send_callback(table, callbacks::not_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(table, callbacks::closed);
    nghttp2_option_set_no_closed_streams(options, 1);
    nghttp2_option_set_max_continuations(options, most_continuations);
    nghttp2_option_set_stream_reset_rate_limit(options, reset_burst, reset_rate);
    nghttp2_option_set_max_send_header_block_length(options, std::size_t{1} << 20U);
    if (nghttp2_session_server_new2(&opened, table, this, options) != 0)
      opened = nullptr;
  }
  nghttp2_option_del(options);
  nghttp2_session_callbacks_del(table);
  return opened;
}

} // namespace troupe::http2
