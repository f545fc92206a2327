/// Checks a site's passwords on a thread of its own, so that guessing slows nothing else.
/// Thread: the I/O threads.
/// Lifetime: outlives them.
#pragma once

#include "daemon/http/handler.hpp"
#include "daemon/rules/rule_set.hpp"

#include <boost/asio/thread_pool.hpp>

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

namespace troupe {

class doorkeeper {
public:
  /// Past this many checks, a request that needs one gets 429.
  static constexpr std::size_t most_waiting = 64;

  /// Calls `then` on this thread, now or later, if the request may pass every guard. Otherwise it
  /// answers the request.
  void admit(const std::shared_ptr<http_exchange>& call, std::vector<const rule*> guards,
             std::function<void()> then);

private:
  std::atomic<std::size_t> waiting_ = 0;
  boost::asio::thread_pool thread_{1};
};

} // namespace troupe
