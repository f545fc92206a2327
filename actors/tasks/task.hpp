/// One call that runs on an async worker, from dispatch to outcome.
/// Thread: `cancel` on any; `begin` and what follows it on the worker that runs the task.
/// Lifetime: shared by its promise and by the queue or worker that has it.
#pragma once

#include "actors/core/answer.hpp"
#include "actors/core/value.hpp"
#include "actors/dispatch/job.hpp"
#include "actors/tracing/trace_context.hpp"

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace troupe {

class coroutine;
class task_pool;
class worker;

/// The closure and its arguments, in a form that only the bridge reads.
class task_call {
public:
  task_call() = default;
  task_call(const task_call&) = delete;
  task_call& operator=(const task_call&) = delete;
  virtual ~task_call() = default;

  /// Whether it holds so little that it may as well stay until its promise is collected. The
  /// thread that made it then frees it, which is far cheaper.
  bool is_light = false;

  /// The size of the values that it holds.
  std::size_t bytes = 0;

  /// Of the request that made it, if one did. The task takes it over.
  std::string request_id;
  tracing::trace_context trace;
};

/// What a task threw, or how else it died.
struct task_failure {
  std::string class_name;
  std::string message;
  std::int64_t code = 0;
  std::string file{};
  std::int64_t line = 0;
  std::string trace{};
};

/// For a failure that the application will never see. `request_id` may be empty.
void log_unhandled(std::string_view what, const task_failure& failure, std::string_view request_id);

struct task_outcome {
  enum class kind : std::uint8_t { cancelled, returned, failed };

  kind what = kind::cancelled;
  value result{};
  std::shared_ptr<const task_failure> failure{};
  /// How many of its pool's tasks had settled before it.
  std::uint64_t rank = 0;
};

class task final : public job, public std::enable_shared_from_this<task> {
public:
  /// `boot_owner` is the worker that dispatched the task while it booted, if one did.
  task(task_pool& tasks, std::unique_ptr<task_call> call, reply<task_outcome> done,
       std::weak_ptr<worker> boot_owner);
  ~task() override;

  /// Before it is submitted. From then on `total` includes the memory that it holds: its call, and
  /// later its outcome.
  void count_in(std::shared_ptr<std::atomic<std::size_t>> total) noexcept;
  [[nodiscard]] const auto& total_bytes() const noexcept { return total_bytes_; }

  /// A queued task never runs. A running one is interrupted, once.
  void cancel();

  /// Like `cancel`, but only if it is still queued.
  void withdraw();

  /// Passes `coroutine::mark_replaced` on to it, now or when it begins.
  void mark_replaced();

  /// Its outcome reached the application, so a failure needs no log line.
  void mark_observed() noexcept { observed_ = true; }

  /// False if it was cancelled, in which case it has settled.
  [[nodiscard]] bool begin(coroutine& runner);

  [[nodiscard]] const task_call& call() const noexcept { return *call_; }
  [[nodiscard]] const std::string& request_id() const noexcept { return request_id_; }

  /// After `begin`: undoes it, and queues the task for another worker.
  void give_back();

  /// The worker that runs it will not last. If it is a boot task, its owner is recycled: that lets
  /// this one finish its backlog, and starts it anew elsewhere.
  void recycle_owner() const;

  void settle(task_outcome outcome);
  void refuse(refusal reason) noexcept override;
  void lose() noexcept override;

private:
  void tell_runner(const std::shared_ptr<worker>& host, void (*what)(coroutine&));
  void recount(std::size_t bytes) noexcept;

  task_pool& tasks_;
  std::unique_ptr<task_call> call_;
  std::string request_id_ = call_ ? std::move(call_->request_id) : "";
  reply<task_outcome> done_;
  std::weak_ptr<worker> boot_owner_;
  std::shared_ptr<const task_failure> failure_;
  std::atomic<bool> observed_ = false;
  coroutine* runner_ = nullptr;
  std::shared_ptr<std::atomic<std::size_t>> total_bytes_;
  std::size_t bytes_ = 0;

  std::mutex mutex_;
  std::shared_ptr<worker> host_;
  bool cancelled_ = false;
  bool is_replaced_ = false;
  bool settled_ = false;
};

} // namespace troupe
