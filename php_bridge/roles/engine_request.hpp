/// What the engine calls a request: one heap, and one set of declarations. In classic mode that is
/// an HTTP request; otherwise it is the whole life of a thread.
/// Thread: its PHP thread, with a context entered and the SAPI's record filled.
#pragma once

#include "actors/code/code_cache.hpp"

#include <string>

namespace troupe::php {

class engine_request {
public:
  engine_request();
  engine_request(const engine_request&) = delete;
  engine_request& operator=(const engine_request&) = delete;
  ~engine_request();

  /// False if an extension failed to start, which the log explains.
  [[nodiscard]] bool started() const noexcept { return started_; }

  /// Runs a file to its end, fatal errors included.
  void execute(const std::string& path) const;

private:
  code_cache::use cache_use_;
  bool started_;
};

/// Completes the current context's response, if it has one, and then runs the executors' tasks.
void run_on_after_response();

} // namespace troupe::php
