#include "actors/sockets/topics.hpp"

#include "actors/core/on_fault.hpp"
#include "actors/registry/registry.hpp"
#include "actors/remote/store.hpp"
#include "config/quantity.hpp"
#include "config/text.hpp"

#include <spdlog/spdlog.h>

namespace troupe {
namespace {

/// Past the first, a publisher waits for the I/O threads. Other hosts cannot be made to, so past
/// the second their messages are dropped.
constexpr std::size_t bytes_before_waiting = std::size_t{256} << 10U;
constexpr std::size_t bytes_before_dropping = std::size_t{256} << 20U;
constexpr std::size_t bytes_of_bookkeeping = 256;

/// Other hosts and later releases read it. Each part but the data ends with a line break.
constexpr std::string_view format = "1";

std::string pack(const topic_message& made) {
  return fmt::format("{}\n{}\n{}\n{:d}\n{}\n{}", format, made.topic, made.event, made.is_binary,
                     made.except, made.data);
}

struct message_under_way : topic_message {
  message_under_way(topic_message made, std::shared_ptr<std::atomic<std::size_t>> all)
      : topic_message{std::move(made)}, total{std::move(all)} {
    *total += data.size() + bytes_of_bookkeeping;
  }
  message_under_way(const message_under_way&) = delete;
  message_under_way& operator=(const message_under_way&) = delete;
  ~message_under_way() {
    *total -= data.size() + bytes_of_bookkeeping;
    if (publisher)
      publisher("");
  }

  std::shared_ptr<std::atomic<std::size_t>> total;
  topics::completion publisher;
};

} // namespace

topics::topics(shared::registry& entries) : entries_{entries} {
  for (const auto& each : entries.stores())
    each->on_broadcast([this](std::string_view packed) { hear(packed); });
}

void topics::attach(sink added) {
  const std::scoped_lock lock{mutex_};
  auto all = *sinks_;
  all.push_back(std::move(added));
  sinks_ = std::make_shared<const std::vector<sink>>(std::move(all));
}

void topics::relay_by(std::function<void(std::string)> send) {
  const std::scoped_lock lock{mutex_};
  relay_ = std::move(send);
}

void topics::publish(topic_message made, completion done) {
  const vital_section inside;
  ++published;
  // It comes back from Redis, so all hosts see one order.
  if (const auto store = entries_.store_of(made.topic))
    return store->broadcast(pack(made), [done = std::move(done)](const remote::response& got) {
      if (done)
        done(got.failure);
    });
  {
    const std::scoped_lock lock{mutex_};
    if (relay_)
      relay_(pack(made));
  }
  deliver(std::move(made), std::move(done));
}

void topics::deliver(topic_message made, completion done) {
  const auto sent = std::make_shared<message_under_way>(std::move(made), waiting_bytes_);
  if (*waiting_bytes_ > bytes_before_waiting)
    sent->publisher.swap(done);
  std::unique_lock lock{mutex_};
  const auto all = sinks_;
  lock.unlock();
  for (const auto& each : *all)
    each(sent);
  if (done)
    done("");
}

void topics::hear(std::string_view packed) {
  if (take_until(packed, '\n') != format)
    return;
  topic_message made;
  made.topic = take_until(packed, '\n');
  made.event = take_until(packed, '\n');
  made.is_binary = take_until(packed, '\n') == "1";
  made.except = parse_count(take_until(packed, '\n')).value_or(0);
  made.data = packed;
  if (*waiting_bytes_ > bytes_before_dropping)
    spdlog::error("a message for the topic {} is dropped: the I/O threads are too far behind",
                  in_quotes(made.topic));
  else
    deliver(std::move(made));
}

} // namespace troupe
