#include "actors/workers/dispatcher.hpp"

#include "actors/workers/worker.hpp"

#include <algorithm>
#include <list>
#include <tuple>
#include <vector>

namespace troupe {

class dispatcher::state {
public:
  struct submission {
    std::shared_ptr<job> work;
    reply<std::optional<refusal>> verdict;
  };
  struct returned {
    std::shared_ptr<job> work;
  };
  struct withdrawal {
    std::shared_ptr<job> work;
  };
  struct vacancy {
    std::shared_ptr<worker> vacant;
  };
  struct admission {
    std::optional<refusal> refused;
  };
  struct eviction {
    refusal reason;
  };
  struct deadline_reached {};
  struct flush {
    reply<bool> done;
  };

  state(dispatcher& self, queue_limits limits, std::shared_ptr<loop> timers)
      : self_{self}, limits_{limits}, timers_{std::move(timers)} {}

  void handle(submission message) {
    auto refused = refused_;
    if (!refused && !place(message.work)) {
      if (queue_.size() < limits_.capacity)
        enqueue(queue_.end(), std::move(message.work));
      else
        refused = refusal::queue_full;
    }
    if (refused)
      message.work->refuse(*refused);
    message.verdict(refused);
  }

  void handle(returned message) {
    // The queue may have been emptied for good, with no worker left to come for it.
    if (refused_)
      message.work->refuse(*refused_);
    else if (!place(message.work))
      enqueue(queue_.begin(), std::move(message.work));
  }

  void handle(const withdrawal& message) {
    if (message.work->place_)
      drop(*message.work->place_, refusal::withdrawn);
  }

  void handle(vacancy message) {
    if (!queue_.empty()) {
      if (message.vacant->claim())
        message.vacant->assign(dequeue(queue_.begin()));
      return;
    }
    std::erase(vacant_, message.vacant);
    // Workers that have ended must not pile up while nothing is submitted.
    std::erase_if(vacant_, [](const auto& each) { return each.use_count() == 1; });
    vacant_.push_back(std::move(message.vacant));
  }

  void handle(admission message) { refused_ = message.refused; }

  void handle(eviction message) {
    while (!queue_.empty())
      drop(queue_.begin(), message.reason);
  }

  void handle(deadline_reached /*message*/) {
    timer_set_ = false;
    const auto now = deadline_clock::now();
    while (!queue_.empty() && queue_.front()->queued_at_ + limits_.wait <= now)
      drop(queue_.begin(), refusal::wait_timeout);
    watch_head();
  }

  static void handle(flush message) { message.done(true); }

private:
  using queue = std::list<std::shared_ptr<job>>;

  /// Gives the job to the least loaded worker, and among equals to the one that worked last,
  /// whose caches are warm.
  bool place(std::shared_ptr<job>& work) {
    while (!vacant_.empty()) {
      const auto best =
          std::ranges::min_element(vacant_.rbegin(), vacant_.rend(), {}, &worker::jobs);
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
    queued.place_ = queue_.insert(before, std::move(work));
    self_.depth_.store(queue_.size(), std::memory_order_relaxed);
    if (limits_.is_timed || limits_.wait > 0ms)
      queued.queued_at_ = deadline_clock::now();
    if (limits_.wait > 0ms)
      watch_head();
  }

  std::shared_ptr<job> dequeue(queue::iterator place) {
    auto work = std::move(*place);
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
  std::vector<std::shared_ptr<worker>> vacant_;
  std::optional<refusal> refused_;
  bool timer_set_ = false;
};

dispatcher::dispatcher(queue_limits limits, std::shared_ptr<loop> timers)
    : actor_{std::in_place, *this, limits, std::move(timers)} {}

dispatcher::~dispatcher() = default;

void dispatcher::submit(std::shared_ptr<job> work, reply<std::optional<refusal>> verdict) const {
  actor_.send(state::submission{std::move(work), std::move(verdict)});
}

void dispatcher::give_back(std::shared_ptr<job> work) const {
  actor_.send(state::returned{std::move(work)});
}

void dispatcher::withdraw(std::shared_ptr<job> work) const {
  actor_.send(state::withdrawal{std::move(work)});
}

void dispatcher::offer(std::shared_ptr<worker> vacant) const {
  actor_.send(state::vacancy{std::move(vacant)});
}

void dispatcher::refuse_new(std::optional<refusal> reason) const {
  actor_.send(state::admission{reason});
}

void dispatcher::refuse_queued(refusal reason) const {
  actor_.send(state::eviction{reason});
}

void dispatcher::flush() const {
  answer<bool> done;
  actor_.send(state::flush{done.ask()});
  std::ignore = done.get();
}

} // namespace troupe
