#include "daemon/websocket/php_socket.hpp"

#include "daemon/http/io_thread.hpp"

#include <spdlog/spdlog.h>

namespace troupe {
namespace {

class php_socket final : public web_socket,
                         public socket_user,
                         public std::enable_shared_from_this<php_socket> {
public:
  php_socket(const settings& site, reply<std::shared_ptr<web_socket>> opened)
      : web_socket{subscriber::new_id(), site.websockets.max_queue_bytes}, opened_{
                                                                               std::move(opened)} {}

private:
  void post(command&& what) override {
    // A `std::function` must be one that can be copied, and a reply cannot.
    home_->post([self = shared_from_this(), kept = std::make_shared<command>(std::move(what))] {
      std::visit([&](auto& each) { self->obey(each); }, *kept);
    });
  }

  void obey(const message& sent) {
    if (socket_)
      socket_->send(sent.data, sent.is_binary);
    posted_bytes_ -= sent.data.size() + bytes_for_each;
    on_progress();
  }

  void obey(const closing& why) {
    if (socket_)
      socket_->close_with(why);
  }

  void obey(const subscription& asked) {
    if (socket_ && !asked.is_wanted) {
      socket_->unsubscribe(asked.topic);
      if (is_released_ && !socket_->has_topics())
        socket_->close_with({});
    } else if (socket_ && !socket_->subscribe(asked.topic)) {
      spdlog::error("a WebSocket is closed, since it would have more than {} topics",
                    subscriber::most_topics);
      socket_->close_with({close_code::internal_error});
    }
  }

  void obey(release /*told*/) {
    is_released_ = true;
    if (socket_ && !socket_->has_topics())
      return socket_->close_with({});
    // Nobody will take these, and it may stay open for days. Taking the last resumes the reading.
    while (socket_ && take(answer<bool>{}.ask())) {
    }
  }

  void obey(await_room& asked) {
    senders_.push_back(std::move(asked.respond));
    on_progress();
  }

  void obey(resume_reading /*told*/) {
    if (socket_)
      socket_->resume_reading();
  }

  void on_open(websocket& opened) override {
    socket_ = &opened;
    opened_(shared_from_this());
  }

  bool on_message(message received) override { return is_released_ || put(std::move(received)); }

  void on_progress() override {
    unsent_bytes_ = socket_ ? socket_->unsent_bytes() : 0;
    if (!is_behind() || !socket_)
      senders_.clear();
  }

  void on_close(const closing& why) override {
    socket_ = nullptr;
    put(why);
    on_progress();
  }

  const std::shared_ptr<inbox> home_ = io_thread::current().replies().shared_from_this();
  reply<std::shared_ptr<web_socket>> opened_;
  websocket* socket_ = nullptr;
  std::vector<reply<bool>> senders_;
  bool is_released_ = false;
};

} // namespace

void open_socket_for_php(http_exchange& call, const settings& site, topics& hub,
                         socket_options options, reply<std::shared_ptr<web_socket>> opened) {
  const auto user = std::make_shared<php_socket>(site, std::move(opened));
  upgrade_to_websocket(call, {site, hub, std::move(options), user->id()}, user);
}

} // namespace troupe
