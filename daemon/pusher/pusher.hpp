/// A site's Pusher application: the sockets at `/app/KEY`, and the signed API under `/apps/ID`.
/// Thread: the I/O threads, but for `start`.
/// Lifetime: outlives them. The settings and the topics outlive it.
#pragma once

#include "actors/sockets/topics.hpp"
#include "daemon/http/handler.hpp"

#include <memory>

namespace troupe::pusher {

class channels;

class application {
public:
  application(const settings& config, topics& hub);
  application(const application&) = delete;
  application& operator=(const application&) = delete;
  ~application();

  /// Once the links to other servers stand.
  void start();

  /// False if the request is none of its own.
  [[nodiscard]] bool handle(const std::shared_ptr<http_exchange>& call);

  const settings& site;
  topics& hub;
  const std::shared_ptr<channels> all;
};

// Each has a file of its own.
void open_client(application& app, http_exchange& call);
void answer_api(application& app, const std::shared_ptr<http_exchange>& call,
                std::string_view path);

} // namespace troupe::pusher
