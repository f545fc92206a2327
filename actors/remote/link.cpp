#include "actors/remote/link.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <hiredis/hiredis.h>

#include <array>
#include <stdexcept>

namespace troupe::remote {
namespace {

namespace asio = boost::asio;
using asio::use_awaitable;
using boost::system::error_code;
using boost::system::system_error;

constexpr std::size_t read_bytes = std::size_t{64} << 10U;

std::optional<std::string> field_of(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_INTEGER)
    return std::to_string(reply.integer);
  if (!reply.str)
    return std::nullopt;
  return std::string{reply.str, reply.len};
}

response response_of(const redisReply& reply) {
  if (reply.type == REDIS_REPLY_ERROR)
    return {.failure = reply.len > 0 ? std::string{reply.str, reply.len} : "ERR"};
  if (reply.type != REDIS_REPLY_ARRAY)
    return {{field_of(reply)}};
  response parsed;
  for (const auto* element : std::span{reply.element, reply.elements})
    parsed.fields.push_back(field_of(*element));
  return parsed;
}

std::string cause_of(const error_code& error) {
  const bool ended = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
  return ended ? "the server closed the connection" : error.message();
}

} // namespace

link::link(asio::io_context& io, const store_settings& config, asio::ssl::context& tls, owner told)
    : config_{config}, owner_{std::move(told)}, stream_{io, tls}, resolver_{io}, timer_{io},
      parser_{redisReaderCreate(), redisReaderFree} {}

void link::open() {
  run(read_replies());
  run(keep_time());
}

void link::run(asio::awaitable<void> work) {
  asio::co_spawn(timer_.get_executor(), std::move(work),
                 [self = shared_from_this()](const std::exception_ptr& fault) {
                   try {
                     if (fault)
                       std::rethrow_exception(fault);
                   } catch (const system_error& error) {
                     self->break_off(cause_of(error.code()));
                   } catch (const std::exception& error) {
                     self->break_off(error.what());
                   }
                 });
}

void link::call(std::span<const std::string_view> command, response_handler done) {
  std::vector<const char*> starts;
  std::vector<std::size_t> sizes;
  starts.reserve(command.size());
  sizes.reserve(command.size());
  for (const auto word : command) {
    starts.push_back(word.data()); // NOLINT(*-stringview-data-usage): its size goes with it.
    sizes.push_back(word.size());
  }
  sds formatted = nullptr;
  redisFormatSdsCommandArgv(&formatted, static_cast<int>(command.size()), starts.data(),
                            sizes.data());
  if (!formatted)
    throw std::bad_alloc{};
  unwritten_.append(formatted, sdslen(formatted));
  redisFreeSdsCommand(formatted);
  unanswered_.push_back({std::move(done), deadline_clock::now() + config_.timeout});
  flush();
}

void link::close(const std::string& why) {
  closed_ = true;
  error_code ignored;
  std::ignore = stream_.next_layer().close(ignored);
  resolver_.cancel();
  timer_.cancel();
  for (const auto& each : std::exchange(unanswered_, {}))
    each.done({.failure = why});
}

void link::break_off(const std::string& why) const {
  if (!closed_)
    owner_.on_broken(why);
}

asio::awaitable<void> link::connect() {
  std::vector<protocol::endpoint> addresses;
  if (config_.socket.empty()) {
    const auto found = co_await resolver_.async_resolve(config_.host, config_.port, use_awaitable);
    for (const auto& each : found)
      addresses.emplace_back(each.endpoint());
  } else {
    addresses.emplace_back(asio::local::stream_protocol::endpoint{config_.socket.native()});
  }

  auto& socket = stream_.next_layer();
  error_code error = asio::error::host_not_found;
  for (auto next = addresses.begin(); error && next != addresses.end() && !closed_; ++next) {
    socket.close();
    // Asio's own would be inherited by every program that PHP starts.
    const int made = ::socket(next->protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0);
    error.assign(errno, boost::system::system_category());
    if (made < 0)
      continue;
    socket.assign(next->protocol(), made);
    co_await socket.async_connect(*next, asio::redirect_error(use_awaitable, error));
  }
  if (error)
    throw system_error{error};
  if (config_.socket.empty())
    socket.set_option(asio::ip::tcp::no_delay{true});
}

asio::awaitable<void> link::secure() {
  auto* const session = stream_.native_handle();
  SSL_set1_host(session, config_.host.c_str());
  SSL_set_tlsext_host_name(session, config_.host.c_str());
  error_code error;
  co_await stream_.async_handshake(asio::ssl::stream_base::client,
                                   asio::redirect_error(use_awaitable, error));
  if (const auto verdict = SSL_get_verify_result(session); verdict != X509_V_OK)
    throw std::runtime_error{std::string{"its certificate is not trusted: "} +
                             X509_verify_cert_error_string(verdict)};
  if (error)
    throw std::runtime_error{"the TLS handshake failed: " + cause_of(error)};
}

asio::awaitable<void> link::read_replies() {
  co_await connect();
  if (config_.tls)
    co_await secure();
  connected_ = true;
  flush();

  std::string buffer(read_bytes, '\0');
  while (!closed_) {
    std::size_t count = 0;
    if (config_.tls)
      count = co_await stream_.async_read_some(asio::buffer(buffer), use_awaitable);
    else
      count = co_await stream_.next_layer().async_read_some(asio::buffer(buffer), use_awaitable);
    moved_at_ = deadline_clock::now();
    take_in(std::string_view{buffer}.substr(0, count));
  }
}

void link::take_in(std::string_view bytes) {
  redisReaderFeed(parser_.get(), bytes.data(), bytes.size());
  while (!closed_) {
    void* next = nullptr;
    if (redisReaderGetReply(parser_.get(), &next) != REDIS_OK)
      throw std::runtime_error{std::string{"it does not speak as Redis does: "} + parser_->errstr};
    if (!next)
      return;
    const std::unique_ptr<void, void (*)(void*)> owned{next, freeReplyObject};
    auto got = response_of(*static_cast<const redisReply*>(next));

    if (owner_.on_published && got.fields.size() == 3 && got.fields[0] == "message") {
      owner_.on_published(got.take(2).value_or(""));
    } else if (unanswered_.empty()) {
      throw std::runtime_error{"it answered what was not asked " + got.failure};
    } else {
      const auto done = std::move(unanswered_.front().done);
      unanswered_.pop_front();
      done(std::move(got));
    }
  }
}

// What is called meanwhile gathers, and goes out in one write.
void link::flush() {
  if (!connected_ || closed_ || !being_written_.empty() || unwritten_.empty())
    return;
  being_written_ = std::exchange(unwritten_, {});
  auto go_on = [self = shared_from_this()](const error_code& error, std::size_t /*written*/) {
    if (error)
      return self->break_off(cause_of(error));
    self->being_written_ = {};
    self->flush();
  };
  const auto next_part = [this](const error_code& error, std::size_t written) -> std::size_t {
    if (written > 0 && written < being_written_.size())
      moved_at_ = deadline_clock::now();
    return error ? 0 : being_written_.size();
  };
  const auto bytes = asio::buffer(being_written_);
  if (config_.tls)
    asio::async_write(stream_, bytes, next_part, std::move(go_on));
  else
    asio::async_write(stream_.next_layer(), bytes, next_part, std::move(go_on));
}

asio::awaitable<void> link::keep_time() {
  constexpr std::array<std::string_view, 1> ping{"PING"};
  while (!closed_) {
    if (owner_.on_tick)
      owner_.on_tick();
    if (unanswered_.empty())
      call(ping, [](const response& /*pong*/) {});
    const instant deadline = std::max(unanswered_.front().deadline, moved_at_ + config_.timeout);
    if (deadline <= deadline_clock::now())
      throw std::runtime_error{"no answer within " + std::to_string(config_.timeout.count()) +
                               " ms"};
    timer_.expires_at(deadline);
    co_await timer_.async_wait(use_awaitable);
  }
}

} // namespace troupe::remote
