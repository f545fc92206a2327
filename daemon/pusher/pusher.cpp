#include "daemon/pusher/pusher.hpp"

#include "actors/requests/handshake.hpp"
#include "daemon/pusher/channels.hpp"

namespace troupe::pusher {

application::application(const settings& config, topics& own_hub)
    : site{config}, hub{own_hub}, all{std::make_shared<channels>(hub, site.pusher.app_id)} {}

application::~application() {
  all->stop();
}

void application::start() {
  all->start();
}

bool application::handle(const std::shared_ptr<http_exchange>& call) {
  const auto& request = call->request;
  const auto path = request.path();
  if (!path.starts_with("/app"))
    return false;
  if (const auto api = "/apps/" + site.pusher.app_id + '/'; path.starts_with(api)) {
    answer_api(*this, call, path.substr(api.size()));
    return true;
  }
  // A client with the wrong key must be told so in the protocol, or it would try for ever.
  if (!path.starts_with("/app/") || !asks_for_websocket(request) ||
      (path != "/app/" + site.pusher.key && request.query.find("protocol=") == std::string::npos))
    return false;
  open_client(*this, *call);
  return true;
}

} // namespace troupe::pusher
