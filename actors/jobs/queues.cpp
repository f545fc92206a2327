#include "actors/jobs/queues.hpp"

namespace troupe::jobs {

queues::queues(const settings& config, const std::shared_ptr<loop>& events,
               const std::function<worker_pool&(const queue_settings&)>& make_pool)
    : store_{job_store::open(config, events)} {
  for (const auto& each : config.queues)
    consumers_.emplace_back(each, config.jobs.lease, *store_, make_pool(each));
  store_->on_change([this](const std::string& name) {
    for (const auto& each : consumers_)
      if (name.empty() || name == each.queue().name)
        each.tell(consumer::wake{});
  });
}

consumer* queues::find(std::string_view name) {
  const auto found =
      std::ranges::find_if(consumers_, [&](const auto& each) { return each.queue().name == name; });
  return found == consumers_.end() ? nullptr : &*found;
}

void queues::consume(bool is_on) {
  store_->listen(is_on);
  for (const auto& each : consumers_)
    each.tell(consumer::consume{is_on});
}

bool queues::is_idle() const {
  return std::ranges::all_of(consumers_, &consumer::is_idle);
}

std::vector<queue_stats> queues::stats() const {
  std::vector<queue_stats> all;
  std::ranges::transform(consumers_, std::back_inserter(all), &consumer::stats);
  return all;
}

} // namespace troupe::jobs
