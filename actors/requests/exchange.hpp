/// One HTTP request and the way back to its client: all that a request worker knows of HTTP.
/// Thread: an I/O thread fills `request` and submits the exchange; from then on nobody changes
/// `request`, and the virtual functions are called from other threads, one at a time.
/// Lifetime: shared by both sides, so either may finish first.
#pragma once

#include "actors/dispatch/job.hpp"
#include "actors/requests/spool.hpp"
#include "actors/sockets/web_socket.hpp"

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

namespace tracing {
class request_span;
}

struct http_header {
  std::string name;
  std::string value;
};

struct http_request {
  std::string id;
  std::chrono::system_clock::time_point received_at;

  std::string method;
  /// The path and query, as sent.
  std::string uri;
  /// What follows the first `?`, not decoded. A rule may have added to it.
  std::string query;
  /// 10, 11 or 20, for HTTP/1.0, HTTP/1.1 and HTTP/2.
  unsigned version = 11;
  /// In the order and letter case sent, repeats included.
  std::vector<http_header> headers;
  /// Complete, and without chunk framing.
  spool body;

  bool secure = false;
  /// The site that the client asked for. `host` is empty if it named none.
  std::string host;
  std::uint16_t port = 80;
  std::string server_address;
  std::string remote_address;
  std::uint16_t remote_port = 0;

  std::string document_root;
  /// The script to run (in worker mode, the entry file): its path on disk, and in the URL.
  std::string script_filename;
  std::string script_name;
  std::string path_info;
  /// More entries for `$_SERVER`.
  std::vector<http_header> variables{};
  /// Null unless tracing is on.
  std::shared_ptr<tracing::request_span> trace{};

  /// Not decoded.
  [[nodiscard]] std::string_view path() const noexcept {
    return std::string_view{uri}.substr(0, uri.find('?'));
  }

  /// As `SERVER_PROTOCOL` has it.
  [[nodiscard]] std::string_view protocol() const noexcept {
    return version == 20 ? "HTTP/2.0" : version == 11 ? "HTTP/1.1" : "HTTP/1.0";
  }

  /// For the log. It leaves out the query, which may hold secrets.
  [[nodiscard]] std::string describe() const {
    return "request " + id + ": " + method + ' ' + std::string{path()};
  }
};

/// What a script asked for, unchecked: the HTTP side keeps the framing valid whatever is here.
struct response_head {
  int status = 200;
  /// Empty for the status's usual phrase.
  std::string reason;
  /// `Name: value` lines without their line ends, as PHP keeps them.
  std::vector<std::string> headers;
};

/// An exchange ends in one of four ways: `refuse`; `respond`; `open_socket`; or `open_stream`, any
/// number of `write`s, and `close_stream` or `follow_topics`.
class exchange : public job {
public:
  http_request request;

  /// Set by the HTTP side once nothing more can reach the client.
  std::atomic<bool> client_gone = false;

  /// A 1xx, ahead of the answer. A client that cannot take one does not get it.
  virtual void inform(response_head /*head*/) {} // NOLINT(*-value-param): its heirs move it

  virtual void respond(response_head head, spool body) = 0;

  virtual void open_stream(response_head head) = 0;

  /// `done` is called exactly once, on any thread, when the chunk has been written or dropped.
  virtual void write(spool chunk, std::function<void()> done) = 0;

  /// An incomplete stream is cut off, so that the client can tell.
  virtual void close_stream(bool complete) = 0;

  // NOLINTBEGIN(*-value-param): its heirs move them

  /// The stream goes on without PHP, with an event for each message. `done` is answered once it
  /// does.
  virtual void follow_topics(std::vector<std::string> /*names*/, reply<bool> /*done*/) {}

  /// After `refuse_handshake` has found nothing. The answer is null if the client has gone.
  virtual void open_socket(socket_options /*options*/,
                           reply<std::shared_ptr<web_socket>> /*opened*/) {}

  // NOLINTEND(*-value-param)
};

} // namespace troupe
