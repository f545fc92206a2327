#include "actors/tracing/tracer.hpp"

#include "actors/tracing/exporter.hpp"

#include <boost/endian/conversion.hpp>

#include <random>

namespace troupe::tracing {
namespace {

std::mt19937_64 seeded() {
  std::random_device source;
  std::seed_seq seed{source(), source(), source(), source()};
  return std::mt19937_64{seed};
}

template <class Id>
Id random_id() {
  thread_local auto numbers = seeded();
  Id made{};
  while (made == Id{})
    for (std::size_t at = 0; at < made.size(); at += sizeof(std::uint64_t))
      boost::endian::store_big_u64(&made[at], numbers());
  return made;
}

double ratio_of(const tracing_settings& config) {
  if (config.sampler.ends_with("ratio"))
    return config.ratio;
  return config.sampler.ends_with("_on") ? 1 : 0;
}

} // namespace

tracer::tracer(const settings& site)
    : config_{site.tracing}, is_on_{config_.propagates()},
      follows_callers_{config_.sampler.starts_with("parentbased_")}, ratio_{ratio_of(config_)},
      out_{config_.exports() ? std::make_unique<exporter>(site) : nullptr} {}

tracer::~tracer() = default;

span tracer::begin(const trace_context& parent, std::string name, span_kind kind) const {
  span made{.self = parent, .parent = parent.span, .name = std::move(name), .kind = kind};
  if (!parent) {
    made.self.trace = random_id<trace_id>();
    made.self.is_sampled = samples(made.self.trace);
  }
  made.self.span = random_id<span_id>();
  made.is_recorded = out_ && made.self.is_sampled;
  made.began = std::chrono::system_clock::now();
  return made;
}

span tracer::begin_for_caller(trace_context parent, std::string name) const {
  if (parent && !follows_callers_)
    parent.is_sampled = samples(parent.trace);
  return begin(parent, std::move(name), span_kind::server);
}

// W3C promises randomness only of an id's last seven bytes.
bool tracer::samples(const trace_id& id) const noexcept {
  return ratio_ >= 1 || static_cast<double>(boost::endian::load_big_u56(&id[9])) < ratio_ * 0x1p56;
}

void tracer::end(const span& done, moment ended) {
  if (done.is_recorded)
    out_->add(done, ended);
}

std::string tracer::bounded(std::string_view text) const {
  return bounded(text, config_.max_message_bytes);
}

std::string tracer::bounded(std::string_view text, std::size_t most) {
  if (most == 0 || text.size() <= most)
    return std::string{text};
  // Not in the middle of a character.
  while (most > 0 && (static_cast<unsigned char>(text[most]) & 0xC0U) == 0x80U)
    --most;
  return std::string{text.substr(0, most)} + "...[truncated]";
}

void tracer::flush() {
  if (out_)
    out_->flush();
}

export_counts tracer::counts() const {
  return out_ ? out_->counts() : export_counts{};
}

} // namespace troupe::tracing
