#include "actors/tracing/open_spans.hpp"

#include <atomic>
#include <ranges>

namespace troupe::tracing {

open_spans::~open_spans() {
  for (auto& each : started_ | std::views::reverse) {
    each.body.set("oxphp.span.leaked", true);
    tracer_.end(each.body);
  }
  if (own_)
    tracer_.end(*own_);
}

const trace_context& open_spans::current() const noexcept {
  static const trace_context none;
  if (!started_.empty())
    return started_.back().body.self;
  if (request_)
    return request_->context();
  return own_ ? own_->self : none;
}

open_spans::number open_spans::start(std::string name, const trace_context& parent) {
  constexpr std::size_t most_open = 1024;
  // A number that is handed to a task must name nothing there.
  static std::atomic<number> last = 0;
  if (started_.size() >= most_open)
    return 0;
  auto made = tracer_.begin(parent, std::move(name), span_kind::internal);
  return started_.emplace_back(++last, std::move(made)).id;
}

void open_spans::end(number which) {
  if (const auto found = std::ranges::find(started_, which, &started::id);
      found != started_.end()) {
    tracer_.end(found->body);
    started_.erase(found);
  }
}

void open_spans::change(std::optional<number> which, const std::function<void(span&)>& edit) {
  if (!which)
    return started_.empty() ? change_own(edit) : edit(started_.back().body);
  if (const auto found = std::ranges::find(started_, *which, &started::id); found != started_.end())
    edit(found->body);
}

void open_spans::change_own(const std::function<void(span&)>& edit) {
  if (request_)
    request_->change(edit);
  else if (own_)
    edit(*own_);
}

} // namespace troupe::tracing
