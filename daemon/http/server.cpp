#include "daemon/http/server.hpp"

#include "daemon/http/io_thread.hpp"
#include "daemon/net/entrances.hpp"

#include <boost/asio/post.hpp>

#include <atomic>
#include <deque>
#include <future>
#include <utility>

namespace troupe {
namespace {

/// A client tries again when a connection that it has used closes, but not when a new one does.
constexpr std::chrono::milliseconds time_for_first_request{500};

void run_on(io_thread& thread, std::function<void()> work) {
  std::packaged_task<void()> task{std::move(work)};
  const auto done = task.get_future();
  boost::asio::post(thread.executor(), [task = std::move(task)]() mutable { task(); });
  done.wait();
}

} // namespace

struct http_server::parts {
  enum class state : std::uint8_t { not_running, serving, draining };

  parts(http_settings wanted, const protocols& spoken, const handler_choice& choose)
      : config{std::move(wanted)}, threads{make_threads(spoken, choose)},
        listening{threads.front().executor(), config.max_connections,
                  [this](accepted_client client) {
                    client.until_first_request = first_requests;
                    threads[next_thread++ % threads.size()].serve(std::move(client));
                  }} {}

  std::deque<io_thread> make_threads(const protocols& spoken, const handler_choice& choose) {
    std::deque<io_thread> made;
    while (made.empty() || made.size() < config.io_threads)
      made.emplace_back(config, spoken, choose, [this] { listening.release(); });
    return made;
  }

  http_settings config;
  /// Each new client has a copy. The promise breaks, which ends the wait for it, with the last.
  std::shared_ptr<std::promise<void>> first_requests = std::make_shared<std::promise<void>>();
  std::atomic<std::size_t> yet_to_respond = 0;
  /// The first one also accepts, and deals the clients out in turn.
  std::deque<io_thread> threads;
  std::size_t next_thread = 0;
  std::vector<std::string> urls;
  entrances listening;
  state now = state::not_running;
};

http_server::http_server(const http_settings& config, const protocols& spoken,
                         const handler_choice& choose)
    : parts_{std::make_unique<parts>(config, spoken, choose)} {}

http_server::~http_server() {
  finish({});
}

void http_server::listen_on(descriptor listening, const tls_server* tls) {
  parts_->urls.push_back(
      (tls ? "https://" : "http://") +
      parts_->listening.add(std::move(listening), tls ? tls->context() : nullptr));
}

const std::vector<std::string>& http_server::urls() const {
  return parts_->urls;
}

void http_server::start() {
  boost::asio::post(parts_->threads.front().executor(), [this] { parts_->listening.accept(); });
  for (auto& thread : parts_->threads)
    thread.start();
  parts_->now = parts::state::serving;
}

void http_server::stop_accepting() {
  if (parts_->now != parts::state::serving)
    return;
  run_on(parts_->threads.front(), [this] { parts_->listening.close(); });
  for (auto& thread : parts_->threads)
    run_on(thread, [&] { thread.end_keep_alive(); });
}

bool http_server::may_get_requests() const {
  bool may = false;
  if (parts_->now != parts::state::not_running)
    for (auto& thread : parts_->threads)
      run_on(thread, [&] { may = may || thread.may_get_requests(); });
  return may;
}

void http_server::drain() {
  if (parts_->now != parts::state::serving)
    return;
  parts_->now = parts::state::draining;

  // The listener closes first, so that no thread is given a client after it has drained.
  run_on(parts_->threads.front(), [this] { parts_->listening.close(); });
  const auto all_heard = std::exchange(parts_->first_requests, {})->get_future();
  all_heard.wait_for(time_for_first_request);
  for (auto& thread : parts_->threads)
    thread.drain();
  // The handler may refuse what it gets once this has returned.
  for (auto& thread : parts_->threads)
    run_on(thread, [] {});
}

void http_server::finish(std::chrono::milliseconds grace) {
  drain();
  if (std::exchange(parts_->now, parts::state::not_running) != parts::state::draining)
    return;
  for (auto& thread : parts_->threads)
    thread.finish(io_clock::now() + grace);
  for (auto& thread : parts_->threads)
    thread.join();
}

bool http_server::has_responded() {
  if (parts_->yet_to_respond > 0)
    return false;
  parts_->yet_to_respond += parts_->threads.size();
  for (auto& thread : parts_->threads)
    boost::asio::post(thread.executor(), [this] { --parts_->yet_to_respond; });
  return true;
}

http_stats http_server::stats() const {
  http_stats total;
  for (auto& thread : parts_->threads)
    thread.counts().add_to(total);
  total.accept_stalls = parts_->listening.stalls();
  total.accept_stalled = parts_->listening.is_stalled() ? 1 : 0;
  return total;
}

} // namespace troupe
