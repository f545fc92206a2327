#include "actors/tracing/trace_context.hpp"

#include <doctest/doctest.h>

using troupe::tracing::trace_context;

namespace {

const std::string trace = "4bf92f3577b34da6a3ce929d0e0e4736";
const std::string ids = '-' + trace + "-00f067aa0ba902b7-";
const std::string sampled = "00" + ids + "01";

} // namespace

TEST_CASE("a traceparent comes back as it was given") {
  for (const auto& header : {sampled, "00" + ids + "00"})
    CHECK(trace_context::parse(header).traceparent() == header);
  CHECK(trace_context{}.traceparent().empty());
}

TEST_CASE("a later version of traceparent may have more fields and flags") {
  CHECK(trace_context::parse("01" + ids + "03-more").traceparent() == sampled);
  CHECK_FALSE(trace_context::parse("00" + ids + "02").is_sampled);
}

TEST_CASE("a malformed traceparent is none, and has no state") {
  for (const auto& header : {"ff" + ids + "01", sampled + "-more", "01" + ids + "011",
                             "00" + ids + "0A", "00-" + trace + "-0000000000000000-01",
                             "00-" + std::string(32, '0') + "-00f067aa0ba902b7-01"}) {
    CAPTURE(header);
    CHECK_FALSE(trace_context::parse(header));
    CHECK_FALSE(trace_context::parse(header, "a=1").state);
  }
  for (std::size_t at = 0; at < sampled.size(); ++at) {
    CHECK_FALSE(trace_context::parse(sampled.substr(0, at)));
    CHECK_FALSE(trace_context::parse(std::string{sampled}.replace(at, 1, "g")));
  }
}

TEST_CASE("a tracestate is kept in whole members, and only if it can be sent on") {
  const auto state_of = [](const std::string& given) {
    const auto state = trace_context::parse(sampled, given).state;
    return state ? *state : "none";
  };
  CHECK(state_of("a=1,\tb=2") == "a=1,\tb=2");
  CHECK(state_of("a=1,b=" + std::string(512, 'x')) == "a=1");
  CHECK(state_of("b=" + std::string(512, 'x')) == "none");
  CHECK(state_of("a=1\r\nb: 2") == "none");
}
