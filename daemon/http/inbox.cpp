#include "daemon/http/inbox.hpp"
#include "actors/core/on_fault.hpp"

#include <boost/asio/post.hpp>

#include <utility>

namespace troupe {

namespace {

class posting_exchange final : public http_exchange {
public:
  posting_exchange(std::shared_ptr<inbox> home, std::weak_ptr<exchange_writer> client)
      : home_{std::move(home)}, client_{std::move(client)} {}

  void refuse(refusal reason) noexcept override {
    send({.what = exchange_event::kind::refusal, .reason = reason});
  }

  void lose() noexcept override {
    if (now_ == progress::unanswered)
      respond_status(502);
    else if (now_ == progress::streaming)
      close_stream(false);
  }

  void respond(response_head head, spool body) override {
    send({.head = std::move(head), .body = {.bytes = std::move(body)}});
  }

  void inform(response_head head) override {
    send({.what = exchange_event::kind::hints, .head = std::move(head)});
  }

  void open_stream(response_head head) override {
    send({.what = exchange_event::kind::stream_head, .head = std::move(head)});
  }

  void write(spool chunk, std::function<void()> done) override {
    send({.what = exchange_event::kind::chunk,
          .body = {.bytes = std::move(chunk), .written = on_written{std::move(done)}}});
  }

  void close_stream(bool complete) override {
    send({.what = complete ? exchange_event::kind::stream_end : exchange_event::kind::stream_cut});
  }

  void on_io_thread(std::function<void()> action) override { home_->post(std::move(action)); }

  void send(exchange_event&& message) override {
    using enum exchange_event::kind;
    message.serial = serial;
    if (message.what != hints)
      now_ = message.what == stream_head || message.what == chunk ? progress::streaming
                                                                  : progress::ended;
    home_->post(client_, std::move(message));
  }

private:
  enum class progress : std::uint8_t { unanswered, streaming, ended };

  progress now_ = progress::unanswered;
  std::shared_ptr<inbox> home_;
  std::weak_ptr<exchange_writer> client_;
};

} // namespace

std::shared_ptr<http_exchange> inbox::open_exchange(std::weak_ptr<exchange_writer> client) {
  auto opened = std::make_shared<posting_exchange>(shared_from_this(), std::move(client));
  opened->serial = ++exchanges_;
  return opened;
}

void inbox::add(auto&& posted) {
  const vital_section inside;
  {
    const std::scoped_lock lock{mutex_};
    if (closed_)
      return;
    waiting_.emplace_back(std::forward<decltype(posted)>(posted));
    if (waiting_.size() > 1)
      return;
  }
  boost::asio::post(loop_, [this] { deliver(); });
}

void inbox::post(std::function<void()> action) {
  add(std::move(action));
}

void inbox::post(const std::weak_ptr<exchange_writer>& client, exchange_event&& message) {
  add(addressed_event{client, std::move(message)});
}

void inbox::deliver() {
  {
    const std::scoped_lock lock{mutex_};
    delivering_.swap(waiting_);
  }
  for (auto& each : delivering_)
    if (auto* event = std::get_if<addressed_event>(&each); !event)
      std::get<std::function<void()>>(each)();
    else if (const auto alive = event->client.lock())
      alive->take(std::move(event->message));
  delivering_.clear();
}

void inbox::close() {
  // Declared first, so that the receipts in it are called after the lock is released.
  std::vector<item> dropped;
  const std::scoped_lock lock{mutex_};
  closed_ = true;
  dropped.swap(waiting_);
}

} // namespace troupe
