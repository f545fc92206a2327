#include "daemon/rules/doorkeeper.hpp"

#include "daemon/syntax/header_text.hpp"

#include <boost/asio/post.hpp>

namespace troupe {
namespace {

void challenge(http_exchange& call, const rule& guard) {
  call.respond_status(
      401, {"WWW-Authenticate: Basic realm=\"" + guard.given.realm + R"(", charset="UTF-8")"});
}

} // namespace

void doorkeeper::admit(const std::shared_ptr<http_exchange>& call, std::vector<const rule*> guards,
                       std::function<void()> then) {
  const auto given = parse_basic_credentials(header_value(call->request, "Authorization"));
  if (given.user.empty())
    return challenge(*call, *guards.front());
  call->request.variables = {{"REMOTE_USER", given.user}, {"AUTH_TYPE", "Basic"}};
  std::erase_if(guards, [&](const rule* each) { return each->users->remembers(given); });
  if (guards.empty())
    return then();
  if (waiting_ >= most_waiting)
    return call->respond_status(429, {"Retry-After: 1"});

  ++waiting_;
  call->is_held = true;
  boost::asio::post(thread_, [=, this, guards = std::move(guards), then = std::move(then)] {
    const auto refusing = std::ranges::find_if(guards, [&](const rule* each) {
      return call->client_gone || !(each->users->remembers(given) || each->users->verify(given));
    });
    --waiting_;
    if (refusing != guards.end())
      challenge(*call, **refusing);
    else
      call->on_io_thread([call, then] {
        call->is_held = false;
        then();
      });
  });
}

} // namespace troupe
