#include "actors/core/loop.hpp"

#include "actors/core/descriptor_set.hpp"

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>

namespace troupe {
namespace {

thread_local const loop* current_loop = nullptr;
thread_local loop::wake_ups* gathering = nullptr;
thread_local descriptor_set* current_descriptors = nullptr;

} // namespace

struct loop::reactor {
  // Other threads only post to it, so its sockets need no locks.
  boost::asio::io_context context{BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO};
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> keep_running{
      context.get_executor()};
  descriptor_set descriptors;
  /// Borrows the handle of `descriptors`.
  boost::asio::posix::stream_descriptor any_ready{context};
  bool is_watching = false;

  ~reactor() { any_ready.release(); }

  void wake() {
    boost::asio::post(context, [] {});
  }

  void watch_descriptors() {
    if (descriptors.is_empty() || std::exchange(is_watching, true))
      return;
    if (!any_ready.is_open())
      any_ready.assign(descriptors.handle());
    any_ready.async_wait(boost::asio::posix::descriptor_base::wait_read,
                         [this](const auto& /*error*/) { is_watching = false; });
  }
};

struct loop::binding {
  std::shared_ptr<loop> home;

  ~binding() {
    if (home)
      home->close();
    current_loop = nullptr;
  }
};

loop::loop() : reactor_{std::make_shared<reactor>()} {}

loop::~loop() = default;

loop::binding& loop::this_thread() {
  thread_local binding only;
  return only;
}

const std::shared_ptr<loop>& loop::current() {
  if (!current_loop)
    make_current(std::make_shared<loop>());
  return this_thread().home;
}

void loop::make_current(std::shared_ptr<loop> home) {
  current_loop = home.get();
  current_descriptors = &home->reactor_->descriptors;
  this_thread().home = std::move(home);
}

descriptor_set& descriptor_set::current() {
  loop::current();
  return *current_descriptors;
}

bool loop::is_current() const noexcept {
  return current_loop == this;
}

loop::timer_key loop::at(instant when, std::function<void()> action) {
  // Most timers are later than all before them.
  return timers_.emplace_hint(timers_.end(), timer_key{when, ++timers_made_}, std::move(action))
      ->first;
}

bool loop::poll() {
  const bool has_messages =
      is_notified_.load(std::memory_order_relaxed) && is_notified_.exchange(false);
  if (has_messages)
    mailbox_.run();
  const bool has_events = !reactor_->descriptors.is_empty() && reactor_->descriptors.wake_ready();
  return fire_timers() || has_messages || has_events;
}

void loop::run_once() {
  while (!poll()) {
    if (std::exchange(expecting_, false))
      spin_for([] { return false; });
    else
      sleep();
  }
}

// A thread that is awake costs its senders no system call.
void loop::notify() {
  is_notified_ = true;
  if (asleep_ && asleep_.exchange(false))
    gathering ? gathering->pending_.push_back(reactor_) : reactor_->wake();
  // The first request to poll may have come before this message, or been spent on the messages
  // ahead.
  if (urgent_messages_ > 0)
    request_poll();
}

void loop::wake_ups::gather(const std::function<void()>& send) {
  gathering = this;
  contain_faults(std::cref(send));
  gathering = nullptr;
}

void loop::wake_ups::give() {
  for (const auto& each : pending_)
    each->wake();
  pending_.clear();
}

void loop::on_poll_request(std::function<void()> request_poll) {
  const std::scoped_lock lock{poll_request_mutex_};
  request_poll_ = std::move(request_poll);
}

void loop::request_poll() {
  const std::scoped_lock lock{poll_request_mutex_};
  if (request_poll_)
    request_poll_();
}

bool loop::fire_timers() {
  if (timers_.empty())
    return false;
  bool fired = false;
  for (const auto now = deadline_clock::now();
       !timers_.empty() && timers_.begin()->first.first <= now; fired = true)
    timers_.extract(timers_.begin()).mapped()();
  return fired;
}

void loop::sleep() {
  if (gathering)
    gathering->give();
  reactor_->watch_descriptors();
  asleep_ = true;
  if (!is_notified_) {
    if (timers_.empty())
      reactor_->context.run_one();
    else
      reactor_->context.run_one_until(timers_.begin()->first.first);
  }
  asleep_ = false;
}

void loop::close() {
  timers_.clear();
  bool closed = false;
  post([&] {
    mailbox_.quit();
    closed = true;
  });
  while (!closed)
    run_once();
  timers_.clear();
}

} // namespace troupe
