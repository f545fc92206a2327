/// What an `http_server` serves: the public site and the internal server each implement this.
/// Thread: called on every I/O thread at once, so it must not block.
/// Lifetime: outlives the server that it is given to.
#pragma once

#include "actors/requests/exchange.hpp"
#include "daemon/net/payload.hpp"

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

class http_handler;

/// An exchange, with the answers that only the daemon itself gives. Each of them ends it.
class http_exchange : public exchange {
public:
  virtual void respond_file(response_head head, file_slice body) = 0;

  void respond_text(int status, std::string_view content_type, std::string_view body);

  /// A plain page that names the status.
  void respond_status(int status, std::vector<std::string> headers = {});

  /// Whether the answer is that page. For the I/O thread only.
  bool has_status_page = false;

  /// See `io_thread::handler_of`.
  http_handler* handler = nullptr;
};

struct request_outcome {
  /// 499 if the client left before the answer began.
  int status = 0;
  std::size_t body_bytes = 0;
  std::chrono::steady_clock::duration took{};
};

class http_handler {
public:
  http_handler() = default;
  http_handler(const http_handler&) = delete;
  http_handler& operator=(const http_handler&) = delete;
  virtual ~http_handler() = default;

  /// The first look at a request, once its head is read and before its body is waited for. False
  /// means that the handler has answered it, and is not to be given it.
  [[nodiscard]] virtual bool admit(http_exchange& /*call*/) { return true; }

  /// Takes a complete, valid request, and ends the exchange, now or later and on any thread.
  /// The fields of `request` that name a script are the handler's to fill.
  virtual void handle(std::shared_ptr<http_exchange> call) = 0;

  /// The client left before its answer began. The exchange must still be ended.
  virtual void abandon(const std::shared_ptr<http_exchange>& /*call*/) {}

  /// The last look at an answer before it is written. `body` is null for a stream or a file.
  virtual void amend(const http_exchange& /*call*/, response_head& /*head*/, spool* /*body*/) {}

  /// A request has ended, even one that was refused before `handle` could see it.
  virtual void finished(const http_request& /*request*/, const request_outcome& /*outcome*/) {}
};

/// Where a second site plugs in: it gives the handler for a request's host. A request that was
/// rejected may have none.
using handler_choice = std::function<http_handler&(const http_request& request)>;

} // namespace troupe
