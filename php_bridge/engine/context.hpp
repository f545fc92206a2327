/// A coroutine as the engine sees it: whom it answers, and what a fatal error does to it.
/// This base class runs on the thread's own stack; `fiber_context` has a stack of its own.
/// Thread: its PHP thread.
#pragma once

#include "actors/process/process_state.hpp"
#include "actors/tracing/trace_context.hpp"
#include "actors/workers/coroutine.hpp"
#include "php_bridge/engine/memory.hpp"

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct _zend_execute_data; // NOLINT(bugprone-reserved-identifier)

namespace troupe {
struct http_request;
namespace tracing {
class open_spans;
}
} // namespace troupe

namespace troupe::php {

class request;
struct family_state;

/// Something that others wait for, and that must not be lost with frames that never unwind.
class held_resource : public list_hook<held_resource> {
public:
  held_resource() = default;
  held_resource(const held_resource&) = delete;
  held_resource& operator=(const held_resource&) = delete;
  virtual ~held_resource() = default;

  /// The context that took it has ended. It must not run PHP.
  virtual void abandon(bool after_fatal_error) noexcept = 0;
};

/// What a context leaves to be started once its own code has ended. `unlink` calls it off.
class follow_up : public list_hook<follow_up> {
public:
  /// It must not run PHP.
  virtual void follow() = 0;

protected:
  ~follow_up() = default;
};

/// What a request, task or script has in common with its executor tasks, as it would under FPM.
struct process_share {
  shared_process_state process;
  memory_account memory;
  /// Null until one of them runs on a fiber.
  std::shared_ptr<family_state> settings;
};

/// A request, task or script, together with the executor tasks that descend from it. It ends with
/// the last of them.
struct family {
  family() = default;
  family(const family&) = delete;
  family& operator=(const family&) = delete;
  ~family();

  std::string request_id;
  process_share share;
  /// A worker's script heads it, so it lasts as long as the worker.
  bool is_lasting = false;
  bool has_reserved_connections = false;
  /// Called at its end. They must not run PHP.
  std::vector<std::function<void()>> at_end;
};

class context : public coroutine {
public:
  /// It starts from the process state of the current one.
  explicit context(worker& home);
  ~context() override;

  /// The one that PHP is running now. Null on a thread that is no worker.
  [[nodiscard]] static context* current() noexcept { return running_; }

  /// Makes a context the current one, for a scope.
  class entered {
  public:
    explicit entered(context& next) noexcept : previous_{running_} { switch_to(&next); }
    entered(const entered&) = delete;
    entered& operator=(const entered&) = delete;
    ~entered() { switch_to(previous_); }

  private:
    context* previous_;
  };

  /// Null unless it answers an HTTP request.
  [[nodiscard]] virtual request* http() noexcept { return nullptr; }

  /// The same, as the client sent it.
  [[nodiscard]] virtual const http_request* incoming() const noexcept { return nullptr; }

  /// A fatal error or an interruption is ending it.
  virtual void note_failure(interruption /*cause*/) {}

  /// Whether it has a stack of its own, so that others can run while it waits.
  [[nodiscard]] virtual bool is_fiber() const noexcept { return false; }

  /// A task is cancelled with an exception, and has no time limit.
  [[nodiscard]] virtual bool is_task() const noexcept { return false; }

  /// The script that boots a worker, and outlives all of its requests.
  [[nodiscard]] bool is_worker_script() noexcept;

  [[nodiscard]] bool stems_from_boot() noexcept override {
    return family_ ? family_->is_lasting : is_worker_script();
  }

  [[nodiscard]] const std::shared_ptr<family>& own_family();

  [[nodiscard]] process_share& share() noexcept { return family_ ? family_->share : own_share_; }

  /// Of the request that it is, or descends from. Otherwise empty.
  [[nodiscard]] std::string_view request_id() noexcept;

  /// The same, but for the log an async task also has that of its dispatcher.
  [[nodiscard]] virtual std::string_view logged_request_id() noexcept { return request_id(); }

  /// Where in a trace the work that it starts now belongs.
  [[nodiscard]] tracing::trace_context place_in_trace() const;

  void when_ended(follow_up& next) noexcept { follow_ups_.push_back(next); }
  [[nodiscard]] bool has_work_for_its_end() const noexcept { return !follow_ups_.empty(); }
  void announce_end();

  void wake() noexcept override;

  void hold(held_resource& taken) noexcept { holdings_.push_back(taken); }

  /// Null unless it is part of a trace, or has started one.
  std::unique_ptr<tracing::open_spans> spans;

  /// A fatal error has abandoned its frames.
  bool bailed_out = false;

  /// While this is above zero, waits hold the thread and let no other fiber run.
  unsigned holds_thread = 0;

  /// How many executor tasks it is inside of. In one, blocking I/O always yields.
  unsigned executor_tasks = 0;

  /// The strongest interruption that it has been given so far.
  interruption interrupted_by = interruption::none;

  /// `php.request_timeout`, and not `max_execution_time`, is what has interrupted it.
  bool passed_request_timeout = false;

  /// It has been ended because its client left, which happens only once.
  bool hung_up = false;

protected:
  void join(std::shared_ptr<family> joined) noexcept { family_ = std::move(joined); }

  /// Whether no other context, and no task that has yet to start, has its `share`.
  [[nodiscard]] bool is_last_of_family() const noexcept { return family_.use_count() <= 1; }

  void pause() override;
  bool is_request() override { return http() != nullptr; }
  bool is_work() override { return is_request() || is_task(); }
  std::string describe_position() override;
  std::optional<activity> describe() override;

  /// Its innermost PHP frame, while another context runs.
  const _zend_execute_data* paused_at_ = nullptr;

  /// False where the engine forbids a fiber switch, or would not survive one.
  [[nodiscard]] bool may_switch(bool in_own_fiber) const noexcept;

private:
  static void switch_to(context* next) noexcept;

  process_share own_share_;
  hooked_list<held_resource, held_resource> holdings_;
  std::shared_ptr<family> family_;
  hooked_list<follow_up, follow_up> follow_ups_;

  static inline thread_local context* running_ = nullptr;
};

/// While it lives, the waits of the current context let no other fiber run.
class thread_hold {
public:
  thread_hold() noexcept { ++holds_; }
  thread_hold(const thread_hold&) = delete;
  thread_hold& operator=(const thread_hold&) = delete;
  ~thread_hold() { --holds_; }

private:
  unsigned& holds_ = context::current()->holds_thread;
};

} // namespace troupe::php
