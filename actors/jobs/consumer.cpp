#include "actors/jobs/consumer.hpp"

#include <spdlog/spdlog.h>

#include <deque>
#include <optional>
#include <set>

namespace troupe::jobs {
namespace {

constexpr auto pause_after_failure = 500ms;
constexpr auto pause_before_recount = 200ms;

/// The longest that a job is held ahead, where another host, or a more urgent job, cannot pass it.
constexpr auto longest_stay = 20ms;

/// How many jobs to claim ahead: a quarter of what the threads have lately done in `longest_stay`.
class pace {
public:
  void count_job() noexcept {
    const auto now = deadline_clock::now();
    if (now - since_ >= longest_stay) {
      last_ = now - since_ < 2 * longest_stay ? count_ : 0;
      count_ = 0;
      since_ = now;
    }
    ++count_;
  }

  [[nodiscard]] std::size_t ahead() const noexcept {
    constexpr std::size_t fewest = 4;
    constexpr std::size_t most = 64;
    const bool is_recent = deadline_clock::now() - since_ < 2 * longest_stay;
    return is_recent && last_ / 4 >= fewest ? std::min(last_ / 4, most) : 0;
  }

private:
  instant since_{};
  std::size_t count_ = 0;
  std::size_t last_ = 0;
};

} // namespace

class consumer::state {
  /// What the store has been asked, and has not yet answered.
  struct call {
    std::vector<settle> verdicts;
    decltype(round::begun) begun;
    // Those whom it claims for, in the order that they are served.
    std::size_t takers = 0;
    std::size_t threads = 0;
    std::size_t ahead = 0;

    [[nodiscard]] std::size_t wanted() const noexcept { return takers + threads + ahead; }
  };

public:
  state(consumer& owner, milliseconds lease_time) : owner_{owner}, lease_time_{lease_time} {}

  template <class Message>
  void handle(Message&& what) {
    on(std::forward<Message>(what));
    advance();
    owner_.is_idle_ = !call_ && held_.empty();
  }

private:
  void on(consume order) {
    is_consuming_ = order.is_on;
    may_have_jobs_ = true;
  }

  void on(wake /*news*/) {
    may_have_jobs_ = true;
    recount_soon();
  }

  void on(take&& asked) {
    if (is_resting_)
      asked.respond.fail(failure_);
    else
      takers_.push_back(std::move(asked.respond));
  }

  void on(settle&& told) {
    if (told.frees_thread) {
      --running_;
      pace_.count_job();
    }
    owner_.count_verdict(told.given.what);
    if (told.given.what == verdict::kind::give_back && told.given.delay > 0s &&
        !std::exchange(is_paused_, true))
      set({alarm::kind::resume, deadline_after(told.given.delay)});
    if (is_resting_)
      told.accepted.fail(failure_);
    unsent_.push_back(std::move(told));
  }

  void on(alarm rung) {
    using enum alarm::kind;
    if (rung.what == change) {
      may_have_jobs_ = true;
      changes_.erase(rung.when);
    } else if (rung.what == resume) {
      is_paused_ = false;
    } else if (rung.what == renewal) {
      is_renewal_set_ = false;
      is_renewal_due_ = !held_.empty();
    } else if (rung.what == overstay) {
      is_overstay_set_ = false;
      return_unbegun(rung.when - longest_stay);
    } else if (rung.what == retry) {
      is_resting_ = false;
    } else {
      is_recount_set_ = false;
      owner_.recount();
    }
  }

  void on(played&& answer) {
    auto asked = std::exchange(call_, std::nullopt).value_or(call{});
    if (!answer.failure.empty())
      return rest(std::move(asked), std::move(answer.failure));
    if (!std::exchange(failure_, "").empty())
      spdlog::info("queue {} has its store again", name());

    auto& result = answer.result;
    result.accepted.resize(asked.verdicts.size());
    for (std::size_t index = 0; auto& each : asked.verdicts) {
      held_.erase(each.given.of);
      if (!result.accepted[index])
        spdlog::warn("job {} of queue {} had lost its lease when it ended, so it may run twice",
                     each.given.of.id, name());
      each.accepted(result.accepted[index++]);
    }
    if (result.buried > 0)
      spdlog::error(
          "{} jobs of queue {} are dead letters: their daemon was lost in their last attempt",
          result.buried, name());
    owner_.buried_ += result.buried;
    may_have_jobs_ = may_have_jobs_ || result.claimed.size() >= asked.wanted();
    for (std::size_t place = 0; auto& each : result.claimed) {
      held_.insert({each.id, each.token});
      if (place < asked.takers)
        takers_[place](attempt_at(std::move(each), /*frees_thread=*/false));
      else if (place < asked.takers + asked.threads)
        give_to_thread(std::move(each));
      else
        ahead_.emplace_back(std::move(each), deadline_clock::now());
      ++place;
    }
    for (; asked.takers > 0; --asked.takers)
      takers_.pop_front();

    if (result.next_change && is_consuming_)
      expect_change(deadline_after(*result.next_change + 1ms));
    if (!result.claimed.empty() || !result.accepted.empty() || result.buried > 0)
      recount_soon();
  }

  /// An alarm cannot be called off, so one that is far away must not be set again and again.
  void expect_change(instant when) {
    if (changes_.empty() || when < *changes_.begin())
      set({alarm::kind::change, *changes_.insert(when).first});
  }

  std::shared_ptr<attempt> attempt_at(record claimed, bool frees_thread) {
    return std::make_shared<attempt>(
        std::move(claimed), owner_.queue_,
        [&owner = owner_, frees_thread](verdict given, reply<bool> accepted) {
          owner.tell(settle{std::move(given), std::move(accepted), frees_thread});
        });
  }

  void give_to_thread(record claimed) {
    auto made = attempt_at(std::move(claimed), /*frees_thread=*/true);
    ++running_;
    if (!is_consuming_)
      return made->refuse(refusal::shutting_down);
    if (!std::exchange(has_threads_, true))
      owner_.threads_.provide(owner_.queue_.concurrency);
    owner_.threads_.jobs().tell(dispatcher::submit{std::move(made)});
  }

  /// The store hears of its attempt with the next call.
  record begin_first_ahead() {
    auto first = std::move(ahead_.front().first);
    ahead_.pop_front();
    begun_.emplace_back(lease{first.id, first.token}, ++first.attempts);
    return first;
  }

  void return_unbegun(instant claimed_by) {
    while (!ahead_.empty() && ahead_.front().second <= claimed_by) {
      const auto first = begin_first_ahead();
      unsent_.push_back({.given = {{first.id, first.token}, verdict::kind::give_back}});
      may_have_jobs_ = true;
    }
  }

  [[nodiscard]] bool feeds_threads() const noexcept { return is_consuming_ && !is_paused_; }

  [[nodiscard]] std::size_t free_threads() const noexcept {
    const auto promised = call_ ? call_->threads : 0;
    return feeds_threads() ? owner_.queue_.concurrency - running_ - promised : 0;
  }

  void use_those_ahead() {
    if (!feeds_threads() || is_resting_)
      return_unbegun(never);
    while (!ahead_.empty() && free_threads() > 0)
      give_to_thread(begin_first_ahead());
    if (!ahead_.empty() && !std::exchange(is_overstay_set_, true))
      set({alarm::kind::overstay, ahead_.front().second + longest_stay});
  }

  /// The verdicts are kept for the next try. Jobs that the call may have claimed come back when
  /// their leases end.
  void rest(call failed, std::string why) {
    if (std::exchange(failure_, std::move(why)).empty())
      spdlog::error("queue {} waits for its store: {}", name(), failure_);
    for (auto& each : failed.verdicts) {
      each.accepted.fail(failure_);
      unsent_.push_back(std::move(each));
    }
    for (auto& each : std::exchange(takers_, {}))
      each.fail(failure_);
    begun_.insert(begun_.end(), failed.begun.begin(), failed.begun.end());
    is_resting_ = may_have_jobs_ = true;
    is_renewal_due_ = !held_.empty();
    set({alarm::kind::retry, deadline_after(pause_after_failure)});
  }

  void advance() {
    if (!held_.empty() && !is_renewal_due_ && !std::exchange(is_renewal_set_, true))
      set({alarm::kind::renewal, deadline_after(lease_time_ / 3)});
    use_those_ahead();
    const auto free = free_threads();
    const auto room = feeds_threads() ? pace_.ahead() : 0;
    const bool is_urgent = !takers_.empty() || is_renewal_due_;
    const bool has_news = !unsent_.empty() || !begun_.empty() || (free > 0 && may_have_jobs_);
    if (call_ || is_resting_ || (!is_urgent && (!has_news || ahead_.size() > room / 2)))
      return;

    const auto& asked = call_.emplace(call{.verdicts = std::exchange(unsent_, {}),
                                           .begun = std::exchange(begun_, {}),
                                           .takers = takers_.size(),
                                           .threads = free,
                                           .ahead = room - std::min(room, ahead_.size())});
    round next{
        .queue = name(), .wanted = asked.wanted(), .ahead = asked.ahead, .begun = asked.begun};
    for (const auto& each : asked.verdicts)
      next.verdicts.push_back(each.given);
    if (std::exchange(is_renewal_due_, false))
      next.renewals.assign(held_.begin(), held_.end());
    may_have_jobs_ = false;
    owner_.store_.play(std::move(next),
                       [&owner = owner_](round_result result, std::string failure) {
                         owner.tell(played{std::move(result), std::move(failure)});
                       });
  }

  void recount_soon() {
    if (!std::exchange(is_recount_set_, true))
      set({alarm::kind::recount, deadline_after(pause_before_recount)});
  }

  void set(alarm wanted) {
    owner_.threads_.at(wanted.when, [&owner = owner_, wanted] { owner.tell(alarm{wanted}); });
  }

  [[nodiscard]] const std::string& name() const noexcept { return owner_.queue_.name; }

  consumer& owner_;
  milliseconds lease_time_;
  bool is_consuming_ = false;
  /// Its threads do not boot.
  bool is_paused_ = false;
  bool has_threads_ = false;
  bool may_have_jobs_ = false;
  std::size_t running_ = 0;
  /// From a claim until the store has its verdict.
  std::set<lease> held_;
  std::vector<settle> unsent_;
  std::deque<reply<std::shared_ptr<attempt>>> takers_;

  pace pace_;
  /// Each with when it was claimed.
  std::deque<std::pair<record, instant>> ahead_;
  decltype(round::begun) begun_;
  bool is_overstay_set_ = false;

  std::optional<call> call_;
  /// Of the last call.
  std::string failure_;
  bool is_resting_ = false;
  std::set<instant> changes_;
  bool is_renewal_set_ = false;
  bool is_renewal_due_ = false;
  bool is_recount_set_ = false;
};

consumer::consumer(const queue_settings& queue, milliseconds lease_time, job_store& store,
                   worker_pool& threads)
    : queue_{queue}, store_{store}, threads_{threads}, actor_{std::in_place, *this, lease_time} {}

consumer::~consumer() = default;

void consumer::tell(message&& what) const {
  actor_.send(std::move(what));
}

void consumer::count_verdict(verdict::kind what) noexcept {
  using enum verdict::kind;
  done_ += what == done ? 1 : 0;
  failed_ += what == retry || what == bury ? 1 : 0;
  buried_ += what == bury ? 1 : 0;
}

void consumer::recount() const {
  if (!is_counting_.exchange(true))
    store_.count(queue_.name, [this](queue_counts found, const std::string& failure) {
      const std::scoped_lock lock{mutex_};
      is_store_up_ = failure.empty();
      if (is_store_up_)
        counts_ = found;
      is_counting_ = false;
    });
}

queue_stats consumer::stats() const {
  recount();
  const std::scoped_lock lock{mutex_};
  const auto now = wall_clock();
  return {
      .name = queue_.name,
      .jobs = counts_.jobs,
      .oldest_seconds =
          std::chrono::duration<double>{now - std::min(counts_.waiting_since.value_or(now), now)}
              .count(),
      .concurrency = queue_.concurrency,
      .pushed = pushed_,
      .done = done_,
      .failed = failed_,
      .buried = buried_,
      .is_store_up = is_store_up_};
}

} // namespace troupe::jobs
