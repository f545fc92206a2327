// From the handler's replies to a stream's frames.

#include "daemon/http2/stream.hpp"

#include "daemon/http/response_fields.hpp"
#include "daemon/http2/session.hpp"
#include "daemon/syntax/ascii.hpp"

#include <vector>

namespace troupe::http2 {
namespace {

/// A head as nghttp2 takes it. That copies the texts, and puts the names in lower case.
class field_list {
public:
  /// The thread's one list, emptied.
  static field_list& begin(int status) {
    thread_local field_list reused;
    reused.text_.clear();
    reused.fields_.clear();
    reused.add(":status", std::to_string(status));
    return reused;
  }

  [[nodiscard]] field_sink sink() {
    return [this](std::string_view name, std::string_view value) { add(name, value); };
  }

  [[nodiscard]] std::span<const nghttp2_nv> fields() {
    std::span rest{reinterpret_cast<std::uint8_t*>(text_.data()), text_.size()};
    for (auto& each : fields_) {
      each.name = rest.data();
      each.value = rest.subspan(each.namelen).data();
      rest = rest.subspan(each.namelen + each.valuelen);
    }
    return fields_;
  }

private:
  // A client refuses a response that has one of HTTP/1.1's connection headers.
  void add(std::string_view name, std::string_view value) {
    for (const std::string_view barred : {"Upgrade", "Proxy-Connection", "TE"})
      if (ascii::equal_ignoring_case(name, barred))
        return;
    text_.append(name).append(value);
    fields_.push_back({nullptr, nullptr, name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }

  std::string text_;
  std::vector<nghttp2_nv> fields_;
};

} // namespace

void stream::take(exchange_event&& message) {
  using enum exchange_event::kind;
  if (state_ != state::handling && state_ != state::streaming)
    return;
  if (message.what == whole || message.what == stream_head)
    handler().amend(*exchange_, message);

  switch (message.what) {
  case refusal:
    return message.reason == troupe::refusal::withdrawn
               ? reset(NGHTTP2_CANCEL)
               : owner_.home().answer_refusal(*exchange_, message.reason);
  case hints:
    return send_interim(message.head);
  case upgrade:
    return reset(NGHTTP2_HTTP_1_1_REQUIRED);
  case whole:
    return send_whole(message.head, std::move(message.body));
  case stream_head:
    state_ = state::streaming;
    return send_head(message.head, exchange_->stream_size);
  case chunk:
    return send_more(std::move(message.body));
  case stream_end:
  case stream_cut:
    state_ = message.what == stream_end ? state::flushing : state::cutting;
    return send_more({});
  }
}

void stream::send_interim(const response_head& head) {
  auto& list = field_list::begin(head.status);
  list_interim_fields(head, list.sink());
  const auto fields = list.fields();
  nghttp2_submit_headers(owner_.frames(), NGHTTP2_FLAG_NONE, id_, nullptr, fields.data(),
                         fields.size(), nullptr);
  owner_.flush_later();
}

void stream::send_whole(response_head& head, payload&& body) {
  state_ = state::flushing;
  compressing_ = compress(handler().limits().compression, exchange_->request, head, body);
  const auto size = compressing_ ? std::nullopt : std::optional{body.size()};
  if (size > 0)
    body_.push_back(std::move(body));
  send_head(head, size);
}

void stream::send_head(const response_head& head, std::optional<std::size_t> body_size) {
  status_ = final_status(head);
  auto& list = field_list::begin(status_);
  const bool has_body =
      list_fields(exchange_->request, head, body_size, list.sink()).has_body && body_size != 0;
  const nghttp2_data_provider provider{
      {.ptr = this},
      [](nghttp2_session*, std::int32_t, std::uint8_t*, std::size_t room, std::uint32_t* flags,
         nghttp2_data_source* source,
         void*) { return static_cast<stream*>(source->ptr)->offer_body(room, *flags); }};
  const auto fields = list.fields();
  if (nghttp2_submit_response(owner_.frames(), id_, fields.data(), fields.size(),
                              has_body ? &provider : nullptr) != 0)
    return reset(NGHTTP2_INTERNAL_ERROR);
  if (has_body)
    expire_after(handler().limits().write_timeout);
  owner_.flush_later();
}

void stream::send_more(payload&& part) {
  // More output behind a closed window is no progress, so it leaves the deadline as it is.
  if (deadline_ == never)
    expire_after(handler().limits().write_timeout);
  if (part.size() > 0)
    body_.push_back(std::move(part));
  nghttp2_session_resume_data(owner_.frames(), id_);
  owner_.flush_later();
}

void stream::compress_slice() {
  auto slice = compressing_->next();
  if (!slice)
    state_ = state::cutting;
  if (!slice || compressing_->finished())
    compressing_.reset();
  send_more(slice ? std::move(*slice) : payload{});
}

ssize_t stream::offer_body(std::size_t room, std::uint32_t& flags) {
  if (body_.empty() && state_ == state::cutting) {
    record_outcome();
    return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
  }
  const bool is_complete = state_ == state::flushing && !compressing_;
  if (body_.empty() && !is_complete) {
    deadline_ = never;
    if (compressing_)
      owner_.compress_later(id_);
    return NGHTTP2_ERR_DEFERRED;
  }
  const auto left = body_.empty() ? 0 : body_.front().size() - sent_;
  flags |= NGHTTP2_DATA_FLAG_NO_COPY;
  if (is_complete && body_.size() <= 1 && left <= room)
    flags |= NGHTTP2_DATA_FLAG_EOF;
  return static_cast<ssize_t>(std::min(left, room));
}

bool stream::take_body(std::size_t size, std::string& output) {
  if (size == 0)
    return true;
  output.resize(output.size() + size);
  if (!body_.front().read(sent_, std::span{output}.last(size)))
    return false;
  body_bytes_ += size;
  owner_.home().counts().response_bytes.add(size);
  if ((sent_ += size) == body_.front().size()) {
    body_.pop_front();
    sent_ = 0;
  }
  deadline_ = never;
  if (!body_.empty() || state_ != state::streaming)
    expire_after(handler().limits().write_timeout);
  return true;
}

void stream::on_answered() {
  record_outcome();
  deadline_ = never;
  // The rest of the request is not wanted. But curl drops an answer that a reset follows at once,
  // so the client first has some time to stop by itself.
  if (nghttp2_session_get_stream_remote_close(owner_.frames(), id_) == 0)
    expire_after(
        std::min<io_clock::duration>(session::linger_time, handler().limits().body_timeout));
}

void stream::reset(std::uint32_t code) {
  deadline_ = never;
  nghttp2_submit_rst_stream(owner_.frames(), NGHTTP2_FLAG_NONE, id_, code);
  owner_.flush_later();
}

} // namespace troupe::http2
