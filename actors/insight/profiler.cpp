#include "actors/insight/profiler.hpp"

#include "actors/supervisor/engine.hpp"
#include "actors/workers/worker_pool.hpp"

#include <mutex>
#include <thread>

namespace troupe {
namespace {

/// The messages that are still on their way share it.
class recording {
public:
  /// Counts a period against the thread. False if it has yet to read an earlier message: it is in
  /// one long call, which then gets them all.
  bool charge(const std::shared_ptr<worker>& thread) {
    const std::scoped_lock lock{mutex_};
    return owed_[thread]++ == 0;
  }

  void settle(const std::shared_ptr<worker>& thread, call_stack stack) {
    const std::scoped_lock lock{mutex_};
    if (const auto periods = owed_.extract(thread); periods && !stack.empty())
      add(*thread, std::move(stack), periods.mapped());
  }

  profile finish() {
    const std::scoped_lock lock{mutex_};
    // A few periods are only a thread's wait for a processor.
    for (const auto& [thread, periods] : std::exchange(owed_, {}))
      if (periods > 5)
        add(*thread, {{"(in a call that has not returned)"}}, periods);
    // A stuck thread's message may keep this alive for good.
    indexes_.clear();
    return std::move(taken_);
  }

private:
  void add(const worker& thread, call_stack stack, std::uint64_t periods) {
    const auto& site = thread.common().config.name;
    stack.push_back({(site.empty() ? "" : site + ' ') + name_of(thread.kind()) + " threads"});
    if (bytes_ >= most_bytes && !has(stack))
      stack = {{stack.front().function, stack.front().file}, {"(too many stacks)"}, stack.back()};
    std::size_t bytes = 0;
    std::vector<std::uint32_t> indexes;
    for (auto& each : stack) {
      bytes += each.function.size() + sizeof(std::uint32_t);
      const auto [place, is_new] = indexes_.try_emplace(each, taken_.frames.size());
      if (is_new)
        taken_.frames.push_back(std::move(each));
      indexes.push_back(place->second);
    }
    const auto [sample, is_new] = taken_.samples.try_emplace(std::move(indexes));
    sample->second += periods;
    bytes_ += is_new ? bytes : 0;
  }

  [[nodiscard]] bool has(const call_stack& stack) const {
    std::vector<std::uint32_t> indexes;
    for (const auto& each : stack) {
      const auto found = indexes_.find(each);
      if (found == indexes_.end())
        return false;
      indexes.push_back(found->second);
    }
    return taken_.samples.contains(indexes);
  }

  /// Of the stacks as text, their largest form. Past it, a new one keeps only its innermost call.
  static constexpr std::size_t most_bytes = 32 << 20;

  std::mutex mutex_;
  std::map<std::shared_ptr<worker>, std::uint64_t> owed_;
  std::map<stack_frame, std::uint32_t> indexes_;
  profile taken_;
  std::size_t bytes_ = 0;
};

} // namespace

profile take_profile(const engine& php, const worker_source& workers,
                     std::chrono::milliseconds span, const std::stop_token& stop) {
  const auto samples = std::make_shared<recording>();
  const auto began = std::chrono::system_clock::now();
  const auto first = deadline_clock::now();
  for (auto next = first; next < first + span && !stop.stop_requested();) {
    for (const auto& each : workers())
      if ((each->jobs() > 0 || each->has_side_jobs() || each->runs_one_script() ||
           each->is_booting()) &&
          samples->charge(each))
        each->post_urgent([&php, samples, each] { samples->settle(each, php.interrupted_code()); });
    next = std::max(next + profile::period, deadline_clock::now());
    std::this_thread::sleep_until(next);
  }
  auto taken = samples->finish();
  taken.began = began;
  taken.span = deadline_clock::now() - first;
  return taken;
}

} // namespace troupe
