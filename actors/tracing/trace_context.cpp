#include "actors/tracing/trace_context.hpp"

#include <boost/algorithm/hex.hpp>

#include <algorithm>

namespace troupe::tracing {
namespace {

template <class Id>
std::string hex_of(const Id& id) {
  std::string text;
  if (id != Id{})
    boost::algorithm::hex_lower(id, std::back_inserter(text));
  return text;
}

bool fits(std::string_view header, std::string_view form) {
  return std::ranges::equal(header.substr(0, form.size()), form, [](char given, char wanted) {
    return wanted == '-' ? given == '-'
                         : (given >= '0' && given <= '9') || (given >= 'a' && given <= 'f');
  });
}

} // namespace

trace_context trace_context::parse(std::string_view traceparent, std::string_view tracestate) {
  constexpr std::string_view form = "vv-tttttttttttttttttttttttttttttttt-ssssssssssssssss-ff";
  constexpr std::size_t longest_state = 512;
  // A later version may add fields.
  if (!fits(traceparent, form) || traceparent.starts_with("ff") ||
      (traceparent.size() > form.size() &&
       (traceparent.starts_with("00") || traceparent[form.size()] != '-')))
    return {};
  const auto read = [&](char field, std::uint8_t* into) {
    boost::algorithm::unhex(traceparent.begin() + form.find(field),
                            traceparent.begin() + form.rfind(field) + 1, into);
  };
  trace_context found;
  std::uint8_t flags = 0;
  read('t', found.trace.data());
  read('s', found.span.data());
  read('f', &flags);
  if (!found || found.trace == trace_id{})
    return {};
  found.is_sampled = (flags & 1U) != 0;
  if (tracestate.size() > longest_state) {
    const auto last_whole = tracestate.rfind(',', longest_state);
    tracestate = tracestate.substr(0, last_whole == std::string_view::npos ? 0 : last_whole);
  }
  if (!tracestate.empty() && std::ranges::all_of(tracestate, [](char each) {
        return each == '\t' || (each >= ' ' && each <= '~');
      }))
    found.state = std::make_shared<const std::string>(tracestate);
  return found;
}

std::string trace_context::traceparent() const {
  return *this ? "00-" + in_hex(trace) + '-' + in_hex(span) + (is_sampled ? "-01" : "-00") : "";
}

std::string in_hex(const trace_id& id) {
  return hex_of(id);
}

std::string in_hex(const span_id& id) {
  return hex_of(id);
}

} // namespace troupe::tracing
