// What the supervisor does about a thread that a fault has parked.

#include "actors/core/log_fields.hpp"
#include "actors/supervisor/supervised_pool.hpp"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

namespace troupe {
namespace {

std::string describe(const fault_report& fault) {
  const auto name = name_of_fault(fault.signal);
  auto text = name == fault_names.back() ? "was stuck in native code"
                                         : fmt::format("crashed with {}", name);
  if (const auto& where = fault.where; !where.file.view().empty())
    text += fmt::format(" in {} on line {}", where.file.view(), where.line);
  return text;
}

} // namespace

void supervised_pool::watch_for_faults() {
  fault_watch_.reset();
  fault_event_ = {fault_notice_.get(), POLLIN, 0};
  fault_watch_.emplace(static_cast<listener&>(*this), std::span{&fault_event_, 1}).start();
}

void supervised_pool::wake() noexcept {
  supervisor_->post([this] {
    eventfd_t count = 0;
    eventfd_read(fault_notice_.get(), &count);
    watch_for_faults();
    for (auto next = members_.begin(); next != members_.end();)
      if (const auto each = next++; each->fault->signal != 0)
        on_lost(each);
  });
}

void supervised_pool::on_lost(std::list<member>::iterator lost) {
  const auto self = lost->self;
  const auto fault = lost->fault;
  // Its message that it has booted may not have been read yet.
  const auto last_phase =
      lost->now == phase::booting && !self->is_booting() ? phase::serving : lost->now;
  lost->thread.detach();
  // The clean-up reads what the thread has left, which may make it hang or fault too.
  std::thread{[self] {
    pthread_setname_np(pthread_self(), "clean-up");
    const fault_zone quiet;
    self->clean_up_after_fault();
  }}.detach();

  {
    const std::scoped_lock lock{mutex_};
    ++past_.faults[std::string{name_of_fault(fault->signal)}];
    if (last_phase == phase::serving) {
      ++past_.retired;
      ++past_.recycled_by_reason[name_of(retirement::error)];
    }
  }
  forget(lost);
  has_lost_threads_ = true;

  const auto request = fault->where.request_id.view();
  const auto fields = log_fields::at(request, fault->where.file.view(), fault->where.line);
  spdlog::error("{}{} worker {} {}", request.empty() ? "" : fmt::format("request {}: ", request),
                name(), self->index(), describe(*fault));
  if (last_phase == phase::serving)
    spawn(self->index());
  else if (last_phase == phase::booting && !stopping_)
    on_boot_failure(self->index(), "it " + describe(*fault));
}

} // namespace troupe
