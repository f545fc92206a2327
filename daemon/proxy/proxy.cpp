#include "daemon/proxy/proxy.hpp"

#include "actors/requests/handshake.hpp"
#include "daemon/files/handed_files.hpp"
#include "daemon/http/io_thread.hpp"
#include "daemon/proxy/proxied_head.hpp"
#include "daemon/proxy/tunnel.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <spdlog/spdlog.h>

#include <optional>

namespace troupe {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::awaitable;
using asio::use_awaitable;
using boost::system::error_code;

/// For a head, and for each read and write. A body of this size is sent whole, so it is compressed.
constexpr std::size_t part_bytes = std::size_t{64} << 10U;
constexpr int most_interim_answers = 16;

class proxied_call : public std::enable_shared_from_this<proxied_call> {
public:
  proxied_call(std::shared_ptr<http_exchange> call, const upstream& to, const io_executor& home)
      : call_{std::move(call)}, to_{to}, socket_{std::make_shared<upstream_socket>(home)},
        names_{home}, silence_{home}, client_room_{home} {}

  static awaitable<void> run(std::shared_ptr<proxied_call> self, std::string target) {
    self->call_->on_client_gone = [weak = self->weak_from_this()] {
      if (const auto alive = weak.lock())
        alive->stop();
    };
    try {
      co_await self->connect();
      co_await self->send_request(std::move(target));
      co_await self->relay_answer();
    } catch (const boost::system::system_error& failure) {
      const auto code = failure.code();
      self->fail(code == asio::error::eof || code == http::error::partial_message
                     ? "it closed the connection before the end of its answer"
                     : code.message());
    } catch (const std::exception& failure) {
      self->fail(failure.what());
    }
    self->silence_.cancel();
  }

private:
  void stop() {
    is_stopped_ = true;
    names_.cancel();
    client_room_.cancel();
    error_code ignored;
    if (socket_)
      std::ignore = socket_->close(ignored);
  }

  /// Comes before each wait for the upstream.
  void start_waiting() {
    if (is_stopped_ || call_->client_gone)
      throw boost::system::system_error{asio::error::operation_aborted};
    silence_.expires_after(to_.timeout);
    silence_.async_wait([self = shared_from_this()](error_code error) {
      if (!error && self->silence_.expiry() <= io_clock::now())
        self->stop();
    });
  }

  void fail(const std::string& cause) {
    if (!call_->client_gone)
      spdlog::error("{}: {} {}", call_->request.describe(), to_.url,
                    is_stopped_ ? "was silent past the rule's timeout" : "failed: " + cause);
    if (is_streaming_)
      call_->close_stream(false);
    else
      call_->respond_status(is_stopped_ ? 504 : 502);
  }

  awaitable<void> connect() {
    std::vector<asio::generic::stream_protocol::endpoint> addresses;
    start_waiting();
    error_code error;
    if (!to_.socket.empty()) {
      addresses.emplace_back(asio::local::stream_protocol::endpoint{to_.socket});
    } else if (const auto number = asio::ip::make_address(to_.host, error); !error) {
      addresses.emplace_back(asio::ip::tcp::endpoint(number, std::stoi(to_.port)));
    } else {
      const auto found = co_await names_.async_resolve(to_.host, to_.port, use_awaitable);
      for (const auto& each : found)
        addresses.emplace_back(each.endpoint());
    }
    for (const auto& each : addresses) {
      start_waiting();
      socket_->close();
      co_await socket_->async_connect(each, asio::redirect_error(use_awaitable, error));
      if (!error)
        break;
    }
    if (error)
      throw boost::system::system_error{error};
    std::ignore = socket_->set_option(asio::ip::tcp::no_delay{true}, error);
  }

  // A write that fails is no failure yet: the upstream may have answered before it had read all.
  awaitable<void> send_request(std::string target) {
    const auto& body = call_->request.body;
    auto part = format_proxied_head(call_->request, target);
    error_code error;
    for (std::size_t sent = 0; !part.empty() && !error; sent += part.size()) {
      start_waiting();
      co_await asio::async_write(*socket_, asio::buffer(part),
                                 asio::redirect_error(use_awaitable, error));
      part.resize(std::min(part_bytes, body.size() - sent));
      part.resize(body.read(sent, part));
    }
  }

  /// Gives the parser what has come, and waits for more if it needs that.
  awaitable<void> parse_more() {
    error_code error = http::error::need_more;
    if (!input_.empty())
      input_.erase(0, parser_->put(asio::buffer(input_), error));
    if (error == http::error::need_more && input_.size() < 2 * part_bytes) {
      const auto had = input_.size();
      input_.resize(had + part_bytes);
      start_waiting();
      const auto count = co_await socket_->async_read_some(
          asio::buffer(input_) + had, asio::redirect_error(use_awaitable, error));
      input_.resize(had + count);
      if (error == asio::error::eof && parser_->is_header_done())
        parser_->put_eof(error);
    }
    if (error && error != http::error::need_buffer)
      throw boost::system::system_error{error};
  }

  awaitable<response_head> read_head() {
    parser_.emplace();
    parser_->header_limit(part_bytes);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());
    parser_->skip(call_->request.method == "HEAD");
    while (!parser_->is_header_done())
      co_await parse_more();

    const auto& given = parser_->get();
    response_head head{static_cast<int>(given.result_int()), std::string{given.reason()}, {}};
    std::string connection;
    for (auto [each, end] = given.equal_range(http::field::connection); each != end; ++each)
      connection.append(each->value()).append(",");
    for (const auto& each : given)
      if (!is_hop_by_hop(each.name_string(), connection))
        head.headers.push_back(std::string{each.name_string()} + ": " + std::string{each.value()});
    co_return head;
  }

  /// Some of the body; or, if `all`, all of it.
  awaitable<spool> read_body(bool all) {
    std::string part(part_bytes, '\0');
    auto& room = parser_->get().body();
    room.data = part.data();
    room.size = part.size();
    while (!parser_->is_done() && (all || room.size == part.size()))
      co_await parse_more();
    co_return in_memory(std::string_view{part}.substr(0, part.size() - room.size));
  }

  awaitable<void> relay_answer() {
    auto head = co_await read_head();
    for (int count = 0; head.status < 200 && head.status != 101 && count < most_interim_answers;
         ++count) {
      if (head.status == 103)
        call_->inform(head);
      head = co_await read_head();
    }
    if (head.status == 101 && asks_for_websocket(call_->request)) {
      head.headers.emplace_back("Upgrade: websocket");
      call_->upgrade(std::move(head.headers), tunnel_to(std::move(socket_), std::move(input_)));
    } else if (head.status < 200) {
      fail("it answered " + std::to_string(head.status));
    } else if (hands_over_file(io_thread::current().handler_of(*call_).limits(), head)) {
      call_->respond(std::move(head), {});
    } else if (parser_->is_done() || parser_->content_length().value_or(-1) <= part_bytes) {
      auto body = co_await read_body(/*all=*/true);
      call_->respond(std::move(head), std::move(body));
    } else {
      co_await relay_stream(std::move(head));
    }
  }

  /// It reads only as fast as the client does.
  awaitable<void> relay_stream(response_head head) {
    if (const auto size = parser_->content_length())
      call_->stream_size = *size;
    call_->open_stream(std::move(head));
    is_streaming_ = true;
    while (!parser_->is_done()) {
      auto part = co_await read_body(/*all=*/false);
      silence_.expires_at(never);
      client_room_.expires_at(never);
      call_->write(std::move(part), [weak = weak_from_this()] {
        if (const auto alive = weak.lock())
          alive->client_room_.cancel();
      });
      error_code cancelled;
      co_await client_room_.async_wait(asio::redirect_error(use_awaitable, cancelled));
    }
    call_->close_stream(true);
  }

  std::shared_ptr<http_exchange> call_;
  const upstream& to_;
  std::shared_ptr<upstream_socket> socket_;
  asio::ip::basic_resolver<asio::ip::tcp, io_executor> names_;
  io_timer silence_;
  /// It never fires, and is cancelled when the client has taken a part.
  io_timer client_room_;
  std::string input_;
  std::optional<http::response_parser<http::buffer_body>> parser_;
  bool is_streaming_ = false;
  /// By the timeout, or by the client's leaving.
  bool is_stopped_ = false;
};

} // namespace

void pass_upstream(std::shared_ptr<http_exchange> call, const upstream& to, std::string target) {
  const auto home = io_thread::current().executor();
  asio::co_spawn(home,
                 proxied_call::run(std::make_shared<proxied_call>(std::move(call), to, home),
                                   std::move(target)),
                 asio::detached);
}

} // namespace troupe
