/// The sites of one server. Each has its own workers, Shared entries and link to the next server,
/// so they boot, hand over and drain side by side.
/// Thread: `handler_for`, `certificate_for`, `observe` and `workers` on any; the rest on the main one.
/// Lifetime: the settings and the engine outlive it.
#pragma once

#include "actors/renewal/peers.hpp"
#include "actors/supervisor/runtime.hpp"
#include "daemon/ops/snapshot.hpp"
#include "daemon/sites/host_table.hpp"
#include "daemon/sites/site.hpp"

#include <deque>
#include <functional>
#include <memory>
#include <optional>

namespace troupe {

struct hosted_site {
  hosted_site(const settings& given, engine& php, std::uint64_t server,
              const std::function<void(std::string)>& on_note);

  [[nodiscard]] site_snapshot observe() const;

  const settings& config;
  runtime workers;
  renewal::peers peers;
  site front;
  /// If it does not boot, the server does not start. That keeps a working site from a bad reload.
  bool is_needed = false;
};

class hosted_sites {
public:
  /// `on_note` is called on other threads, with what a predecessor's `send_note` was given.
  hosted_sites(const settings& config, engine& php, std::uint64_t server,
               const std::function<void(std::string)>& on_note);

  // These three throw `std::runtime_error`, with one line for the operator.

  void load_certificates();
  /// Links each site to the predecessor's site of that name.
  void follow(const descriptor& predecessor);
  void boot(const std::function<bool()>& is_stopping);

  void add_successor(const descriptor& successor);
  void send_note(const std::string& text);
  void reload_certificate_files();

  /// Only one server at a time may be between these two.
  void start_renewing_certificates();
  void stop_renewing_certificates();

  /// All at once, each on a thread of its own. It returns when all have.
  void for_each(const std::function<void(hosted_site&)>& action);

  [[nodiscard]] http_handler& handler_for(const http_request& request);
  [[nodiscard]] std::shared_ptr<const certificate> certificate_for(std::string_view name) const;
  [[nodiscard]] std::vector<site_snapshot> observe() const;
  [[nodiscard]] std::vector<std::shared_ptr<worker>> workers() const;

private:
  const settings& config_;
  host_table hosts_;
  std::deque<hosted_site> sites_;
  std::unique_ptr<http_handler> for_unknown_hosts_;
  /// For a client that names no site.
  certificate_slot fallback_certificate_;
  std::optional<acme::renewer> renewer_;
};

} // namespace troupe
