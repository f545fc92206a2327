#include "actors/remote/remote_counter.hpp"

#include <boost/endian/buffers.hpp>

#include <algorithm>

namespace troupe::remote {
namespace {

using shared::counter;
using stored_number = boost::endian::big_int64_buf_t;

words operation_for(const counter::operation& asked) {
  const auto operand = std::to_string(asked.operand);
  const stored_number expected{asked.expected};
  switch (asked.what) {
  case counter::action::set:
    return {"set", operand};
  case counter::action::add:
    return {"add", operand};
  case counter::action::compare_and_set:
    return {"set", operand, {expected.data(), expected.data() + sizeof expected}};
  default:
    return {"get"};
  }
}

void answer_with_number(response& got, reply<std::int64_t>& respond) {
  const auto bytes = got.take(0).value_or("");
  stored_number before{0};
  if (bytes.size() != sizeof before)
    return respond.fail("the counter in Redis is damaged");
  std::ranges::copy(bytes, before.data());
  respond(before.value());
}

} // namespace

struct remote_counter::state {
  void handle(operation&& asked) const {
    auto call = operation_for(asked);
    place.relay(std::move(call), std::move(asked.respond), answer_with_number);
  }

  record place;
};

remote_counter::remote_counter(std::shared_ptr<shared::account> holdings, const record& place)
    : counter{shared::entry_type::counter, std::move(holdings)}, actor_{place.home,
                                                                        std::make_shared<state>(
                                                                            place)} {}

shared::or_refusal<words> remote_counter::contents_of(counter& model) {
  answer<std::int64_t> number;
  model.tell({.respond = number.ask()});
  return words{std::to_string(number.get())};
}

void remote_counter::pass_on(operation&& asked) {
  actor_.send(std::move(asked));
}

} // namespace troupe::remote
