// While any worker has work, the supervisor sends each a probe every second. A thread that runs PHP
// reads it at the next opcode, so one that does not is inside a call into C.

#include "actors/code/code_cache.hpp"
#include "actors/supervisor/supervised_pool.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <algorithm>

namespace troupe {
namespace {

/// How long a call into C may run on past a time limit. PHP's `hard_timeout` gives it as long.
constexpr auto time_to_return = 2s;
/// How often a thread that computes is looked for outside libc, before it is parked wherever it is.
constexpr unsigned tries_outside_libc = 20;

std::chrono::nanoseconds processor_time(std::thread& thread) {
  clockid_t clock{};
  timespec used{};
  if (pthread_getcpuclockid(thread.native_handle(), &clock) == 0)
    clock_gettime(clock, &used);
  return std::chrono::seconds{used.tv_sec} + std::chrono::nanoseconds{used.tv_nsec};
}

} // namespace

void supervised_pool::note_work() {
  // A script may block for as long as it likes.
  if (kind_ == role::script || kind_ == role::service)
    return;
  if (!is_checking_health_.load(std::memory_order_relaxed) && !is_checking_health_.exchange(true))
    supervisor_->post([this] { check_health_later(); });
}

void supervised_pool::check_health_later() {
  const auto& php = common_.config.php;
  auto pause = std::min<deadline_clock::duration>(1s, php.stuck_timeout / 4);
  if (php.slow_log_after > 0ms)
    pause = std::min<deadline_clock::duration>(pause, php.slow_log_after / 4);
  supervisor_->at(deadline_after(pause), [this] { check_health(); });
}

void supervised_pool::check_health() {
  is_checking_health_ = false;
  common_.code.ask_for_report();
  const auto now = deadline_clock::now();
  for (auto& each : members_) {
    auto& metrics = each.self->metrics();
    const bool has_work = each.self->jobs() > 0 || each.self->has_side_jobs();
    if (has_work)
      note_work();
    else
      metrics.last_lag = 0s;

    const auto unread = metrics.unread_probe.load();
    if (unread == never && has_work) {
      each.processor_time = processor_time(each.thread);
      metrics.unread_probe = now;
      each.self->post_urgent([self = each.self.get()] { self->on_probe(); });
    }
    if (unread != never)
      park_if_overdue(each.self, tries_outside_libc);
    // A job has its timeout.
    if (kind_ == role::job)
      continue;
    const auto unserved = std::min(unread, metrics.unserved_probe.load());
    const auto patience = common_.config.php.stuck_timeout;
    if (unread != never && now - unread >= patience)
      on_stuck_in_c(each, now - unread);
    else if (unserved != never && now - unserved >= patience) {
      // One that has not read the last probe may have gone into C since.
      if (unread == never)
        report_stuck(each, "cpu", "has been running PHP, without a wait,");
    } else if (each.is_stuck) {
      const std::scoped_lock lock{mutex_};
      each.is_stuck = each.holds_up_pool = false;
    }
  }
}

void supervised_pool::park_if_overdue(const std::shared_ptr<worker>& who, unsigned polite_tries) {
  const auto found = find(*who);
  if (found == members_.end())
    return;
  const auto& metrics = who->metrics();
  const auto long_ago = deadline_clock::now() - time_to_return;
  if (metrics.unread_probe.load() > long_ago)
    return;
  const bool is_overdue =
      metrics.deadline.load() <= long_ago ||
      metrics.processor_limit.load() <= processor_time(found->thread) - time_to_return;
  if (!is_overdue && !may_wait_for_parked_thread(*found->fault))
    return;
  park_stuck_thread(found->thread.native_handle(), polite_tries == 0);
  if (polite_tries > 0)
    supervisor_->at(deadline_after(5ms), [=, this] { park_if_overdue(who, polite_tries - 1); });
}

void supervised_pool::report_stuck(member& who, const char* kind, const char* doing) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(who.is_stuck, true))
    return;
  ++past_.times_stuck[{who.self->index(), kind}];
  const auto request = who.self->metrics().running.describe();
  spdlog::error("{} worker {} {} for {} ms{}", name(), who.self->index(), doing,
                common_.config.php.stuck_timeout.count(), request.empty() ? "" : ", in " + request);
}

void supervised_pool::on_stuck_in_c(member& who, deadline_clock::duration span) {
  const bool computes = processor_time(who.thread) - who.processor_time > span / 10;
  report_stuck(who, computes ? "c_call" : "io", "has been stuck in a call into C");
  if (who.now != phase::serving)
    return;

  // Such a thread may yet return, so each one that is replaced keeps its memory.
  const auto replaced = std::ranges::count_if(
      members_, [](const member& each) { return each.is_stuck && each.now == phase::draining; });
  const auto bound = common_.config.php.max_stuck_workers;
  const bool holds_up = std::cmp_greater_equal(replaced, bound);
  {
    const std::scoped_lock lock{mutex_};
    if (!std::exchange(who.holds_up_pool, holds_up) && holds_up)
      spdlog::error("{}{} stuck {} workers have been replaced, and no more will be "
                    "(php.max_stuck_workers); the daemon is unhealthy",
                    common_.config.log_prefix(), bound, name_of(kind_));
  }
  if (!holds_up) {
    who.self->post_urgent([self = who.self.get()] { self->retire(retirement::stuck); });
    on_retired(*who.self, retirement::stuck);
  }
}

} // namespace troupe
