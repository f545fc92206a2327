#include "actors/tracing/exporter.hpp"

#include "actors/core/clock.hpp"
#include "actors/tracing/otlp.hpp"
#include "config/tracing_fields.hpp"

#include <boost/asio/ip/host_name.hpp>
#include <spdlog/spdlog.h>

#include <map>

namespace troupe::tracing {
namespace {

constexpr std::size_t batch_spans = 1024;
constexpr std::size_t batch_bytes = 1U << 20U;
constexpr std::size_t most_held_bytes = 32U << 20U;
constexpr std::chrono::milliseconds first_pause = 250ms;
constexpr std::chrono::milliseconds longest_pause = 8s;

named_texts resource_of(const settings& site) {
  std::map<std::string, std::string> all{{"service.name", site.name.empty() ? "troupe" : site.name},
                                         {"host.name", boost::asio::ip::host_name()},
                                         {"telemetry.sdk.name", "troupe"},
                                         {"telemetry.sdk.language", "php"},
                                         {"telemetry.sdk.version", TROUPE_VERSION}};
  for (auto& [name, value] : parse_pairs(site.tracing.resource).value_or(named_texts{}))
    all[name] = std::move(value);
  if (!site.tracing.service_name.empty())
    all["service.name"] = site.tracing.service_name;
  if (!site.tracing.service_version.empty())
    all["service.version"] = site.tracing.service_version;
  return {all.begin(), all.end()};
}

web_request request_for(const tracing_settings& config) {
  auto base = config.endpoint.empty() ? "http://localhost:4318" : config.endpoint;
  base += base.ends_with('/') ? "v1/traces" : "/v1/traces";
  web_request made{.url = config.traces_endpoint.empty() ? base : config.traces_endpoint,
                   .headers = {"Content-Type: application/x-protobuf", "Expect:"},
                   .trusted_certificates = config.tls_ca,
                   .timeout = config.timeout};
  for (auto& [name, value] : parse_pairs(config.headers).value_or(named_texts{}))
    made.headers.push_back(name.append(": ").append(value));
  return made;
}

} // namespace

exporter::exporter(const settings& site)
    : site_{site}, resource_{resource_of(site)}, request_{request_for(site.tracing)},
      thread_{[this](const std::stop_token& stop) { run(stop); }} {}

void exporter::add(const span& done, moment ended) {
  std::string encoded;
  encoded.reserve(512);
  encode_span(done, ended, encoded);
  const std::scoped_lock lock{mutex_};
  if (held_spans_ >= site_.tracing.max_queue || held_bytes_ + encoded.size() > most_held_bytes) {
    ++counts_.dropped;
    return;
  }
  ++held_spans_;
  held_bytes_ += encoded.size();
  if (batches_.empty() || batches_.back().spans.size() >= batch_bytes ||
      batches_.back().count >= std::min(batch_spans, site_.tracing.max_queue / 2 + 1)) {
    batches_.push_back({.due = std::chrono::steady_clock::now() + site_.tracing.batch_delay});
    changed_.notify_all();
  }
  batches_.back().spans += encoded;
  ++batches_.back().count;
}

void exporter::flush() {
  std::unique_lock lock{mutex_};
  if (std::exchange(is_flushing_, true) && is_away_)
    return;
  changed_.notify_all();
  is_away_ =
      !changed_.wait_for(lock, 2s, [this] { return held_spans_ == 0 || is_away_; }) || is_away_;
}

export_counts exporter::counts() const {
  const std::scoped_lock lock{mutex_};
  return counts_;
}

void exporter::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "traces");
  std::unique_lock lock{mutex_};
  while (changed_.wait(lock, stop, [this] { return !batches_.empty(); }) &&
         !stop.stop_requested()) {
    changed_.wait_until(lock, stop, batches_.front().due,
                        [this] { return batches_.size() > 1 || is_flushing_; });
    const auto next = std::move(batches_.front());
    batches_.pop_front();
    auto end = delivery::put_off;
    for (auto pause = first_pause; end == delivery::put_off && !stop.stop_requested();
         pause = std::min(pause * 2, longest_pause)) {
      lock.unlock();
      end = deliver(next, stop);
      lock.lock();
      counts_.failures += end == delivery::taken ? 0 : 1;
      is_away_ = end == delivery::put_off;
      if (is_away_) {
        changed_.notify_all();
        changed_.wait_for(lock, stop, pause, [] { return false; });
      }
    }
    (end == delivery::taken ? counts_.exported : counts_.dropped) += next.count;
    held_spans_ -= next.count;
    held_bytes_ -= next.spans.size();
    changed_.notify_all();
  }
}

exporter::delivery exporter::deliver(const batch& next, const std::stop_token& stop) {
  request_.body = encode_export(resource_, next.spans);
  auto end = delivery::put_off;
  std::string trouble;
  try {
    const auto code = fetch(request_, stop).status;
    if (code / 100 == 2)
      end = delivery::taken;
    else if (code != 429 && (code < 502 || code > 504))
      end = delivery::refused;
    trouble = end == delivery::taken ? "" : fmt::format("it answered {}", code);
  } catch (const std::runtime_error& failure) {
    trouble = failure.what();
  }
  if (!trouble.empty() && trouble_.empty() && !stop.stop_requested())
    spdlog::warn("{}cannot export traces to {}: {}", site_.log_prefix(),
                 request_.url.substr(0, request_.url.find('?')), trouble);
  else if (trouble.empty() && !trouble_.empty())
    spdlog::info("{}traces are exported again", site_.log_prefix());
  trouble_ = std::move(trouble);
  return end;
}

} // namespace troupe::tracing
