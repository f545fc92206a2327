/// Makes a kind of context answer one HTTP request.
/// Thread: its PHP thread.
#pragma once

#include "actors/tracing/open_spans.hpp"
#include "actors/workers/worker.hpp"
#include "php_bridge/request/request.hpp"

#include <memory>
#include <utility>

namespace troupe::php {

template <class Context>
class serving : public Context {
public:
  template <class... Args>
  serving(std::shared_ptr<job> work, worker& home, Args... arguments)
      : Context{home, arguments...}, http_{std::move(work), home} {
    if (const auto& trace = http_.input().trace)
      this->spans = std::make_unique<tracing::open_spans>(home.common().tracer, trace);
  }

  ~serving() override {
    if (this->is_lasting())
      this->home().end_socket();
    else
      this->home().end_request(this->began(), this->interrupted_by,
                               http_.output().lost_its_client());
  }

  request* http() noexcept final { return &http_; }
  [[nodiscard]] const http_request* incoming() const noexcept final { return &http_.input(); }
  void note_failure(interruption cause) final { http_.output().fail(cause); }

protected:
  request http_;

private:
  // The clients of one worker must not all come back at once.
  void on_deadline_near() final {
    if (!this->is_lasting())
      return;
    const auto left = this->home().common().config.php.drain_timeout / 2;
    leaving_.set(time_to_leave(left), [this] { http_.output().close_socket(close_code::restart); });
  }

  // A stream may never end by itself.
  void on_shutdown() final {
    if (http_.output().is_open())
      this->interrupt(interruption::shutdown);
  }

  timer leaving_{this->home().events()};
};

} // namespace troupe::php
