#include "daemon/websocket/event_stream.hpp"

#include "daemon/http/io_thread.hpp"
#include "daemon/websocket/subscriber.hpp"

#include <boost/asio/post.hpp>

namespace troupe {
namespace {

/// Each of the three kinds of line break starts a new field, so no message can end its own event.
void append_event(std::string& text, const topic_message& published) {
  if (!published.event.empty())
    text.append("event: ").append(published.event).append("\n");
  for (std::string_view rest = published.data;;) {
    const auto end = rest.find_first_of("\r\n");
    text.append("data: ").append(rest.substr(0, end)).append("\n");
    if (end == std::string_view::npos)
      break;
    rest.remove_prefix(end + (rest.substr(end, 2) == "\r\n" ? 2 : 1));
  }
  text += '\n';
}

class event_stream final : public client_connection,
                           public subscriber,
                           public std::enable_shared_from_this<event_stream> {
public:
  event_stream(std::shared_ptr<http_exchange> call, const settings& site, topics& hub)
      : subscriber{hub, new_id()}, call_{std::move(call)}, site_{site}, hub_{hub} {}

  void start() override {
    ++hub_.open_streams;
    call_->on_client_gone = [weak = weak_from_this()] {
      if (const auto self = weak.lock())
        self->end(/*is_complete=*/false);
    };
    keep_alive();
    home_.attach(shared_from_this());
  }

  [[nodiscard]] bool may_bring_request() const noexcept override { return false; }

  void send_elsewhere() override {
    leaves_at_ = time_to_leave(site_.php.drain_timeout);
    keep_alive();
  }

  void close_if_idle() override {
    if (leaves_at_ == never)
      close();
  }

  // A browser takes the end as a reason to reconnect.
  void close() override { end(/*is_complete=*/true); }

private:
  void hear(const topic_message& published) override {
    if (published.is_binary || !call_)
      return;
    if (waiting_.size() > site_.websockets.max_queue_bytes) {
      ++hub_.slow_clients;
      return end(/*is_complete=*/false);
    }
    append_event(waiting_, published);
    write();
  }

  /// One chunk is under way at a time, and what comes meanwhile shares the next.
  void write() {
    if (!call_ || waiting_.empty() || std::exchange(is_writing_, true))
      return;
    call_->write(in_memory(std::exchange(waiting_, {})), [weak = weak_from_this()] {
      if (const auto self = weak.lock()) {
        self->is_writing_ = false;
        self->write();
      }
    });
  }

  /// A comment shows proxies that the stream lives, and finds out a client that has vanished.
  void keep_alive() {
    timer_.expires_at(std::min(deadline_after(site_.websockets.ping_after), leaves_at_));
    timer_.async_wait([this, self = shared_from_this()](boost::system::error_code error) {
      if (error || !call_)
        return;
      if (leaves_at_ <= io_clock::now())
        return close();
      if (!is_writing_)
        waiting_ += ":\n\n";
      write();
      keep_alive();
    });
  }

  void end(bool is_complete) {
    const auto call = std::exchange(call_, nullptr);
    if (!call)
      return;
    --hub_.open_streams;
    unsubscribe_all();
    timer_.cancel();
    if (is_complete && !waiting_.empty())
      call->write(in_memory(waiting_), nullptr);
    call->close_stream(is_complete);
    // It may be inside a topic's fan-out, which must not see it destroyed.
    boost::asio::post(home_.executor(), [self = shared_from_this()] {});
    home_.detach(shared_from_this());
  }

  io_thread& home_ = io_thread::current();
  /// Null once it has ended.
  std::shared_ptr<http_exchange> call_;
  const settings& site_;
  topics& hub_;
  io_timer timer_{home_.executor()};
  instant leaves_at_ = never;
  std::string waiting_;
  bool is_writing_ = false;
};

} // namespace

void stream_topics(const std::shared_ptr<http_exchange>& call, const settings& site, topics& hub,
                   const std::vector<std::string>& names) {
  if (call->client_gone || call->request.method == "HEAD")
    return call->close_stream(true);
  const auto made = std::make_shared<event_stream>(call, site, hub);
  for (const auto& each : names)
    made->subscribe(each);
  made->start();
}

} // namespace troupe
