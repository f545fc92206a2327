/// Samples what occupies the PHP threads. A sample is a message, which a thread reads between two
/// opcodes, so there is no signal, and nothing to pay when nobody asks.
/// Thread: any that may block.
#pragma once

#include "actors/workers/activity.hpp"

#include <functional>
#include <map>
#include <memory>
#include <stop_token>

namespace troupe {

class engine;
class worker;

using worker_source = std::function<std::vector<std::shared_ptr<worker>>()>;

struct profile {
  /// Off the round numbers that timers keep to.
  static constexpr auto period = std::chrono::nanoseconds{1s} / 99;

  std::chrono::system_clock::time_point began{};
  std::chrono::nanoseconds span{};
  std::vector<stack_frame> frames{};
  /// For each stack, as indexes of frames, its periods. The outermost frame names the threads.
  std::map<std::vector<std::uint32_t>, std::uint64_t> samples{};
};

[[nodiscard]] profile take_profile(const engine& php, const worker_source& workers,
                                   std::chrono::milliseconds span, const std::stop_token& stop);

} // namespace troupe
