/// What an `http_server` serves: each site and the internal server implement this.
/// Thread: called on every I/O thread at once, so it must not block.
/// Lifetime: outlives the server that it is given to.
#pragma once

#include "actors/requests/exchange.hpp"
#include "config/settings.hpp"
#include "daemon/http/protocol.hpp"
#include "daemon/net/payload.hpp"

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

class http_handler;

/// One call on an exchange, on its way to the connection.
struct exchange_event {
  enum class kind : std::uint8_t {
    whole,
    refusal,
    hints,
    upgrade,
    stream_head,
    chunk,
    stream_end,
    stream_cut
  };

  kind what = kind::whole;
  response_head head{};
  payload body{};
  refusal reason{};
  /// Whether `status_page` made it.
  bool is_status_page = false;
  /// That of its exchange.
  std::uint64_t serial = 0;
};

/// A plain page that names the status.
[[nodiscard]] exchange_event status_page(int status, std::vector<std::string> headers = {});

[[nodiscard]] spool in_memory(std::string_view text);

/// An exchange, with the answers that only the daemon itself gives.
class http_exchange : public exchange, public std::enable_shared_from_this<http_exchange> {
public:
  virtual void send(exchange_event&& message) = 0;

  /// Runs `action` on the exchange's I/O thread, unless that has ended. Any thread may call it.
  virtual void on_io_thread(std::function<void()> action) = 0;

  void respond_text(int status, std::string_view content_type, std::string_view body);
  void respond_status(int status, std::vector<std::string> headers = {}) {
    send(status_page(status, std::move(headers)));
  }

  void follow_topics(std::vector<std::string> names, reply<bool> done) final;
  void open_socket(socket_options options, reply<std::shared_ptr<web_socket>> opened) final;

  /// HTTP/1.1 only. Answers 101, and then gives the connection to `next`. With no headers, it is
  /// `next` that answers.
  void upgrade(std::vector<std::string> headers, protocol next);

  /// Tells it from the others of its thread.
  std::uint64_t serial = 0;
  /// May be set before `open_stream`.
  std::optional<std::size_t> stream_size;

  // The rest are for the I/O thread only, and so is `upgrade`.

  protocol successor;

  /// See `io_thread::handler_of`.
  http_handler* handler = nullptr;
  /// The handler has yet to pass it on, so its workers must stay for it.
  bool is_held = false;
  /// From the rules that have matched.
  std::vector<const named_texts*> headers_to_set;
  /// Called if the client leaves before the answer's end.
  std::function<void()> on_client_gone;
};

struct request_outcome {
  /// 499 if the client left before the answer began.
  int status = 0;
  std::size_t body_bytes = 0;
  std::chrono::steady_clock::duration took{};
};

class http_handler {
public:
  /// `limits` outlives it.
  explicit http_handler(const http_settings& limits) noexcept : limits_{limits} {}
  http_handler(const http_handler&) = delete;
  http_handler& operator=(const http_handler&) = delete;
  virtual ~http_handler() = default;

  /// The settings that hold from the end of a request's head on.
  [[nodiscard]] const http_settings& limits() const noexcept { return limits_; }

  /// The first look at a request, once its head is read and before its body is waited for. False
  /// means that the handler has answered it, and is not to be given it.
  [[nodiscard]] virtual bool admit(http_exchange& /*call*/) { return true; }

  /// Takes a complete, valid request, and ends the exchange, now or later and on any thread.
  /// The fields of `request` that name a script are the handler's to fill.
  virtual void handle(std::shared_ptr<http_exchange> call) = 0;

  /// The client left before its answer began. The exchange must still be ended.
  virtual void abandon(const std::shared_ptr<http_exchange>& /*call*/) {}

  /// The last look at a whole answer, or a stream's head, which it may turn into a whole answer.
  virtual void amend(const http_exchange& /*call*/, exchange_event& /*answer*/) {}

  /// On the I/O thread: the exchange's calls of the same names.
  virtual void follow_topics(const std::shared_ptr<http_exchange>& /*call*/,
                             const std::vector<std::string>& /*names*/) {}
  // NOLINTNEXTLINE(*-value-param): its heirs move it
  virtual void open_socket(http_exchange& /*call*/, socket_options /*options*/,
                           reply<std::shared_ptr<web_socket>> /*opened*/) {}

  /// A request has ended, even one that was refused before `handle` could see it.
  virtual void finished(const http_request& /*request*/, const request_outcome& /*outcome*/) {}

private:
  const http_settings& limits_;
};

/// Gives the handler for a request's host. A request that was
/// rejected may have none.
using handler_choice = std::function<http_handler&(const http_request& request)>;

} // namespace troupe
