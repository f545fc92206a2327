/// Passes a request to another HTTP/1.1 server, on a connection of its own, and its answer back.
/// Thread: the exchange's I/O thread.
#pragma once

#include "daemon/http/handler.hpp"

#include <chrono>
#include <memory>
#include <string>

namespace troupe {

struct upstream {
  /// As the rule has it, without a path.
  std::string url{};
  std::string host{};
  std::string port{};
  /// In place of those two.
  std::string socket{};
  std::chrono::milliseconds timeout{};
};

/// `target` is the path and query to ask for. `to` outlives the I/O thread.
void pass_upstream(std::shared_ptr<http_exchange> call, const upstream& to, std::string target);

} // namespace troupe
