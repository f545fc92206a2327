#include "actors/insight/census.hpp"

#include "actors/workers/worker_pool.hpp"

#include <algorithm>
#include <future>
#include <map>
#include <set>

namespace troupe {
namespace {

struct sighting {
  census_row row;
  const void* self = nullptr;
  holder_list holders{};
};

struct thread_report {
  std::vector<sighting> seen;
  std::size_t total = 0;
};

census_row row_for(const worker& thread) {
  return {thread.common().config.name,
          name_of(thread.kind()) + ('-' + std::to_string(thread.index()))};
}

/// It holds the thread's requests up, so its work has a bound.
thread_report report_on(worker& thread) {
  constexpr std::size_t most_of_a_sort = 1000;
  const auto now = deadline_clock::now();
  thread_report made;
  std::size_t sockets = 0;
  std::size_t others = 0;
  for (auto& each : thread.coroutines()) {
    if (++(each.is_lasting() ? sockets : others) > most_of_a_sort) {
      ++made.total;
    } else if (auto doing = each.describe()) {
      auto row = row_for(thread);
      row.state = doing->is_running                        ? "running"
                  : each.list_hook<ready_tag>::is_linked() ? "ready"
                                                           : "waiting";
      row.doing = std::move(*doing);
      row.age = now - each.began();
      made.seen.push_back(
          {std::move(row), &each, each.blocker ? each.blocker->holders() : holder_list{}});
      ++made.total;
    }
  }
  return made;
}

thread_report report_for_silent(worker& thread) {
  auto row = row_for(thread);
  row.state = "blocked";
  row.doing = {.kind = "thread", .request = thread.metrics().running.describe()};
  if (thread.kind() == role::request && !row.doing.request.empty())
    row.age = deadline_clock::now() - thread.metrics().oldest_request.load();
  return {{{std::move(row)}}, 1};
}

thread_report ask_all(const std::vector<std::shared_ptr<worker>>& workers) {
  const auto deadline = deadline_after(500ms);
  std::vector<std::future<thread_report>> answers;
  for (const auto& each : workers) {
    auto report = std::make_shared<std::packaged_task<thread_report()>>(
        [thread = each.get()] { return report_on(*thread); });
    answers.push_back(report->get_future());
    // A thread that was blocked for an hour of `troupe top` has thousands of these to read.
    each->post_urgent([report, forgotten = deadline + 1s] {
      if (deadline_clock::now() < forgotten)
        (*report)();
    });
  }
  thread_report all;
  for (std::size_t index = 0; index < workers.size(); ++index) {
    try {
      auto own = answers[index].wait_until(deadline) == std::future_status::ready
                     ? answers[index].get()
                     : report_for_silent(*workers[index]);
      std::ranges::move(own.seen, std::back_inserter(all.seen));
      all.total += own.total;
    } catch (const std::future_error&) { // NOLINT(bugprone-empty-catch): the thread has ended
    }
  }
  return all;
}

} // namespace

census take_census(const std::vector<std::shared_ptr<worker>>& workers, std::size_t most_rows) {
  auto [seen, total] = ask_all(workers);
  std::set<const void*> awaited;
  for (const auto& each : seen)
    awaited.insert(each.holders.begin(), each.holders.end());
  awaited.erase(nullptr);
  std::ranges::sort(seen, {}, [&](const sighting& each) {
    const auto& doing = each.row.doing;
    return std::tuple{!awaited.contains(each.self) && !awaited.contains(doing.task),
                      doing.kind == std::string_view{"socket"}, -each.row.age};
  });
  seen.resize(std::min(seen.size(), most_rows));

  std::map<const void*, std::size_t> rows_by_holder;
  for (std::size_t index = 0; index < seen.size(); ++index)
    rows_by_holder.insert({{seen[index].self, index}, {seen[index].row.doing.task, index}});
  rows_by_holder.erase(nullptr);
  census made{.rows = {}, .total = total};
  for (auto& each : seen) {
    for (const auto* holder : each.holders)
      if (const auto found = rows_by_holder.find(holder); found != rows_by_holder.end())
        each.row.holders.push_back(found->second);
    made.rows.push_back(std::move(each.row));
  }
  return made;
}

} // namespace troupe
