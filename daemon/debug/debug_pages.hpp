/// `/debug/profile` and `/debug/top`. Both wait for PHP threads, so they have threads of their own.
/// Thread: the internal server's.
/// Lifetime: the engine, and whatever `workers` reads, outlive it.
#pragma once

#include "actors/insight/profiler.hpp"
#include "daemon/http/handler.hpp"

#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <optional>

namespace troupe {

class debug_pages {
public:
  debug_pages(const engine& php, worker_source workers) : php_{php}, workers_{std::move(workers)} {}
  debug_pages(const debug_pages&) = delete;
  debug_pages& operator=(const debug_pages&) = delete;
  ~debug_pages() { cut_short(); }

  [[nodiscard]] static bool has(std::string_view path) noexcept;
  void handle(const std::shared_ptr<http_exchange>& call);

  /// A profile that is under way is answered with what it has. Any thread may call it.
  void cut_short() { ending_.request_stop(); }

private:
  void profile_for(const std::shared_ptr<http_exchange>& call);
  void top_for(const std::shared_ptr<http_exchange>& call);
  void aside(std::function<void()> work);

  const engine& php_;
  worker_source workers_;
  std::stop_source ending_;
  std::atomic<bool> is_profiling_ = false;
  /// Made at the first request.
  std::optional<boost::asio::thread_pool> threads_;
};

} // namespace troupe
