#include "actors/dispatch/dispatcher.hpp"

#include <algorithm>
#include <list>
#include <tuple>
#include <vector>

namespace troupe {

class dispatcher::state {
public:
  state(dispatcher& self, queue_limits limits, std::shared_ptr<loop> timers)
      : self_{self}, limits_{limits}, timers_{std::move(timers)} {}

  void handle(submit asked) {
    auto refused = refused_;
    if (!refused && !place(asked.work)) {
      if (queue_.size() < limits_.capacity)
        enqueue(queue_.end(), std::move(asked.work));
      else
        refused = refusal::queue_full;
    }
    if (refused)
      asked.work->refuse(*refused);
    asked.respond(refused);
  }

  void handle(give_back asked) {
    // The queue may have been emptied for good, with no worker left to come for it.
    if (refused_)
      asked.work->refuse(*refused_);
    else if (!place(asked.work))
      enqueue(queue_.begin(), std::move(asked.work));
  }

  void handle(const withdraw& asked) {
    if (asked.work->place_)
      drop(*asked.work->place_, refusal::withdrawn);
  }

  void handle(offer asked) {
    if (!queue_.empty()) {
      if (asked.vacant->claim())
        asked.vacant->assign(dequeue(queue_.begin()));
      return;
    }
    std::erase(vacant_, asked.vacant);
    vacant_.push_back(std::move(asked.vacant));
  }

  void handle(const leave& asked) { std::erase(vacant_, asked.ended); }

  void handle(refuse_new asked) { refused_ = asked.reason; }

  void handle(refuse_queued asked) {
    while (!queue_.empty())
      drop(queue_.begin(), asked.reason);
  }

  void handle(deadline_reached /*asked*/) {
    timer_set_ = false;
    const auto now = deadline_clock::now();
    while (!queue_.empty() && queue_.front()->queued_at_ + limits_.wait <= now)
      drop(queue_.begin(), refusal::wait_timeout);
    watch_head();
  }

  static void handle(ping asked) { asked.respond(true); }

private:
  using queue = std::list<std::shared_ptr<job>>;

  static constexpr std::size_t most_spare_places = 1024;

  /// Gives the job to the least loaded worker, and among equals to the one that worked last,
  /// whose caches are warm.
  bool place(std::shared_ptr<job>& work) {
    while (!vacant_.empty()) {
      const auto best =
          std::ranges::min_element(vacant_.rbegin(), vacant_.rend(), {}, &job_runner::load);
      const auto chosen = std::move(*best);
      vacant_.erase(std::next(best).base());
      if (chosen->claim()) {
        chosen->assign(std::move(work));
        return true;
      }
    }
    return false;
  }

  void enqueue(queue::iterator before, std::shared_ptr<job> work) {
    auto& queued = *work;
    if (spare_places_.empty())
      spare_places_.emplace_front();
    queued.place_ = spare_places_.begin();
    spare_places_.front() = std::move(work);
    queue_.splice(before, spare_places_, spare_places_.begin());
    self_.depth_.store(queue_.size(), std::memory_order_relaxed);
    if (limits_.is_timed || limits_.wait > 0ms)
      queued.queued_at_ = deadline_clock::now();
    if (limits_.wait > 0ms)
      watch_head();
  }

  std::shared_ptr<job> dequeue(queue::iterator place) {
    auto work = std::move(*place);
    if (spare_places_.size() < most_spare_places)
      spare_places_.splice(spare_places_.begin(), queue_, place);
    else
      queue_.erase(place);
    work->place_.reset();
    if (limits_.is_timed)
      work->waited_ = deadline_clock::now() - work->queued_at_;
    self_.depth_.store(queue_.size(), std::memory_order_relaxed);
    return work;
  }

  void drop(queue::iterator place, refusal reason) {
    self_.wasted_waits_.add();
    dequeue(place)->refuse(reason);
  }

  /// All jobs may wait equally long, so one timer serves the whole queue.
  void watch_head() {
    if (queue_.empty() || std::exchange(timer_set_, true))
      return;
    timers_->post([&self = self_, when = queue_.front()->queued_at_ + limits_.wait] {
      loop::current()->at(when, [&self] { self.actor_.send(deadline_reached{}); });
    });
  }

  dispatcher& self_;
  queue_limits limits_;
  std::shared_ptr<loop> timers_;
  queue queue_;
  /// One thread would allocate each and another free it, which is the allocator's slowest case.
  queue spare_places_;
  std::vector<std::shared_ptr<job_runner>> vacant_;
  std::optional<refusal> refused_;
  bool timer_set_ = false;
};

dispatcher::dispatcher(queue_limits limits, std::shared_ptr<loop> timers)
    : actor_{std::in_place, *this, limits, std::move(timers)} {}

dispatcher::~dispatcher() = default;

void dispatcher::tell(message&& what) const {
  actor_.send(std::move(what));
}

void dispatcher::flush() const {
  answer<bool> done;
  actor_.send(ping{done.ask()});
  std::ignore = done.get();
}

} // namespace troupe
