/// The workers of one role, as they and their tasks see it. The supervisor implements it.
/// Thread: any.
#pragma once

#include "actors/dispatch/dispatcher.hpp"
#include "actors/workers/worker.hpp"

#include <functional>
#include <memory>

namespace troupe {

class worker_pool {
public:
  virtual ~worker_pool() = default;

  [[nodiscard]] role kind() const noexcept { return kind_; }
  [[nodiscard]] const services& common() const noexcept { return common_; }
  [[nodiscard]] const dispatcher& jobs() const noexcept { return dispatcher_; }

  /// Runs `action` on the supervisor's thread.
  virtual void at(instant when, std::function<void()> action) = 0;

  /// For jobs: the name of their queue.
  [[nodiscard]] const std::string& label() const noexcept { return label_; }

  /// Starts workers, unless it has that many.
  virtual void provide(std::size_t size) = 0;

  /// A worker has started something, so the health check must run.
  virtual void note_work() = 0;
  virtual void recycle_for_boot_task(const std::shared_ptr<worker>& who,
                                     std::function<bool()> was_handled) = 0;

  virtual void booted(const std::shared_ptr<worker>& who) = 0;
  virtual void retired(const std::shared_ptr<worker>& who, retirement reason) = 0;

protected:
  worker_pool(role kind, queue_limits limits, const services& common, std::shared_ptr<loop> timers)
      : kind_{kind}, common_{common}, dispatcher_{limits, std::move(timers)} {}

  role kind_;
  std::string label_;
  const services& common_;
  dispatcher dispatcher_;
};

} // namespace troupe
