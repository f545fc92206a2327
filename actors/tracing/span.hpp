/// One timed step of a trace, as plain data. What is past its limits is counted and left out.
#pragma once

#include "actors/tracing/trace_context.hpp"

#include <algorithm>
#include <chrono>
#include <variant>
#include <vector>

namespace troupe::tracing {

using moment = std::chrono::system_clock::time_point;

/// OTLP has these numbers, as it has those of `status`.
enum class span_kind : std::uint8_t { internal = 1, server, client, producer, consumer };
enum class status : std::uint8_t { unset, ok, error };

struct attribute {
  std::string name;
  std::variant<std::string, std::int64_t, bool> value;
};

struct event {
  std::string name;
  std::vector<attribute> attributes{};
  moment at = std::chrono::system_clock::now();
};

struct span {
  /// Of attributes, of events, and of one event's attributes.
  static constexpr std::size_t most_items = 128;

  trace_context self{};
  span_id parent{};
  std::string name{};
  span_kind kind = span_kind::internal;
  /// Whether it will be exported. If not, only its ids matter.
  bool is_recorded = false;
  moment began{};
  std::vector<attribute> attributes{};
  std::vector<event> events{};
  std::uint32_t dropped_attributes = 0;
  std::uint32_t dropped_events = 0;
  status outcome = status::unset;
  std::string description{};

  void set(std::string_view key, decltype(attribute::value) value) {
    if (!is_recorded)
      return;
    attributes.reserve(8);
    if (const auto found = std::ranges::find(attributes, key, &attribute::name);
        found != attributes.end())
      found->value = std::move(value);
    else if (attributes.size() < most_items)
      attributes.push_back({std::string{key}, std::move(value)});
    else
      ++dropped_attributes;
  }

  void add(event happened) {
    if (is_recorded && events.size() < most_items)
      events.push_back(std::move(happened));
    else
      ++dropped_events;
  }

  void fail(std::string type) {
    outcome = status::error;
    set("error.type", std::move(type));
  }
};

} // namespace troupe::tracing
