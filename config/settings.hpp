/// Troupe's settings, as typed values. `load_settings` fills and validates them, so whoever
/// reads one finds it resolved: paths are absolute, and no count still means "automatic".
/// Thread: any; a `settings` is not changed once loaded.
#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace troupe {

using named_texts = std::vector<std::pair<std::string, std::string>>;

struct listen_address {
  /// `HOST:PORT`, `[IPV6]:PORT` or `unix:PATH`.
  std::string address;
  /// `http` or `https`. With none, it is `https` if any site has a certificate.
  std::string scheme{};

  bool operator==(const listen_address&) const = default;
};

struct http_settings {
  std::vector<listen_address> listen;
  bool http2 = false;
  /// The peers that begin each connection with a PROXY header.
  std::vector<std::string> proxy_protocol{};
  std::filesystem::path document_root;
  std::size_t io_threads = 0;
  std::size_t max_connections = 0;
  std::size_t max_header_bytes = 0;
  std::size_t max_body_bytes = 0;
  /// A request or response body past this size goes to a temporary file.
  std::size_t buffer_bytes = 0;
  std::chrono::milliseconds header_timeout{};
  std::chrono::milliseconds body_timeout{};
  std::chrono::milliseconds write_timeout{};
  std::chrono::milliseconds keep_alive_timeout{};
  /// The temporary files of all responses together.
  std::size_t spool_max_bytes = 0;

  std::vector<std::string> trusted_proxies{};
  /// The headers that those proxies set, in lower case.
  std::vector<std::string> forwarded_headers{};
  std::vector<std::filesystem::path> symlink_allow_paths{};
  std::vector<std::string> deny_paths{};
  std::vector<std::string> deny_scripts{};
  /// A status, or a script.
  std::string deny_fallback{};
  std::filesystem::path error_pages{};
  /// Requests from one address in a window. Zero is no limit.
  std::size_t rate_limit = 0;
  std::chrono::milliseconds rate_window{};
  std::optional<std::chrono::milliseconds> static_max_age{};
  std::string frame_options{};
  std::string access_log{};
  bool precompressed = false;
  /// Each prefix, with no slash at its end, and its folder.
  named_texts accel_redirect{};
  std::vector<std::filesystem::path> sendfile_paths{};

  /// The most preferred first.
  std::vector<std::string> compression{};
  std::filesystem::path tls_cert{};
  std::filesystem::path tls_key{};
  std::string tls_min_version{};
  /// It is off where there is a `tls_cert`.
  bool acme = false;
  bool https_only = false;

  [[nodiscard]] bool has_certificate() const noexcept { return acme || !tls_cert.empty(); }
};

struct php_settings {
  /// Empty when there is no entry file.
  std::filesystem::path entry;
  bool worker_mode = false;
  std::size_t workers = 0;
  /// Requests at once on one worker, in worker mode.
  std::size_t max_fibers = 0;
  std::size_t queue_capacity = 0;
  /// Zero means that a request may wait in the queue for as long as it takes.
  std::chrono::milliseconds queue_timeout{};
  /// By the clock. Zero is no limit.
  std::chrono::milliseconds request_timeout{};
  std::chrono::milliseconds drain_timeout{};
  /// php.ini directives, in the file's order. They override php.ini, and a site's the top level's.
  named_texts ini;
  named_texts environment{};
  /// Zero is no limit.
  std::size_t max_memory_mib = 0;
  /// Of `sleep`, `streams`, `net` and `curl`.
  std::vector<std::string> hooks{};
  bool winter_aliases = true;
  /// Zero is off.
  std::chrono::milliseconds slow_log_after{};
  std::chrono::milliseconds stuck_timeout{60'000};
  std::size_t max_stuck_workers = 0;
  /// A change under any of these reloads the daemon.
  std::vector<std::filesystem::path> watch{};
  /// `#[Configuration]` classes whose beans name executors.
  std::vector<std::string> configurations{};

  [[nodiscard]] std::size_t max_memory_bytes() const noexcept { return max_memory_mib << 20U; }
};

struct async_settings {
  /// Zero turns tasks off.
  std::size_t workers = 0;
  std::size_t queue_capacity = 0;
  /// Tasks at once on one async worker.
  std::size_t max_fibers = 0;
  /// Empty for none.
  std::filesystem::path bootstrap;

  /// Tasks that may be queued or running at once, in the whole process.
  [[nodiscard]] std::size_t in_flight_cap() const noexcept { return workers * max_fibers; }
};

/// A Redis server, and the Registry keys that it keeps.
struct store_settings {
  /// Patterns, as in a shell.
  std::vector<std::string> match{};
  /// Without its password, so it may be shown. The members down to `user` are its parts.
  std::string url{};
  bool tls = false;
  std::string host{};
  std::string port{};
  /// In place of a host and port.
  std::filesystem::path socket{};
  std::string database{};
  std::string user{};
  /// From whichever setting gave it.
  std::string password{};
  std::filesystem::path password_file{};
  std::filesystem::path tls_ca{};
  std::filesystem::path tls_cert{};
  std::filesystem::path tls_key{};
  std::string prefix{};
  std::chrono::milliseconds timeout{};

  bool operator==(const store_settings&) const = default;
};

struct shared_settings {
  bool enabled = true;
  bool metrics = true;
  std::size_t max_unnamed_series = 0;
  bool introspection = true;
  bool previews = false;
  std::size_t preview_string_bytes = 0;
  std::size_t preview_items = 0;
  std::size_t max_entries = 0;
  std::size_t max_bytes = 0;
  std::size_t max_value_bytes = 0;
  std::size_t max_channel_bytes = 0;
  std::size_t cycle_search_depth = 0;
  std::size_t cycle_search_edges = 0;
  std::string lock_diagnostics{};
  /// A key goes to the first that matches it.
  std::vector<store_settings> stores{};
};

/// A named executor.
struct executor_settings {
  std::string name;
  /// `fixed`, `coroutine`, `deferred` or `thread`.
  std::string type;
  std::size_t concurrency = 0;
  /// Zero is no bound.
  std::size_t queue = 0;
  /// `abort`, `caller_runs` or `discard`.
  std::string on_reject;
};

/// What is empty, or zero, was not given.
struct rule_settings {
  /// `troupe.yaml:12: rules[2]`.
  std::string origin;

  std::string path{};
  std::string regex{};
  std::vector<std::string> methods{};
  std::vector<std::string> hosts{};
  named_texts header{};
  std::optional<bool> exists{};

  named_texts headers{};
  std::filesystem::path basic_auth{};
  std::string realm{};

  // At most one of these five.
  std::string rewrite{};
  std::string redirect{};
  std::size_t deny = 0;
  std::optional<std::string> respond{};
  std::string proxy{};

  std::size_t status = 0;
  std::chrono::milliseconds timeout{};
};

struct websocket_settings {
  /// Beside the site's own, in lower case. `*` is any.
  std::vector<std::string> origins{};
  std::size_t max_message_bytes = 0;
  std::size_t max_queue_bytes = 0;
  std::chrono::milliseconds ping_after{};
  bool compression = false;
};

struct pusher_settings {
  /// Empty when it is off.
  std::string app_id{};
  std::string key{};
  std::string secret{};
  std::vector<std::string> origins{};
  std::size_t max_event_bytes = 0;
  /// In a second, from one client.
  std::size_t client_events = 0;
};

struct jobs_settings {
  std::chrono::milliseconds lease{};
  std::size_t max_bytes = 0;
  /// Nothing for SQLite.
  std::optional<store_settings> redis{};
};

struct queue_settings {
  std::string name;
  /// Zero if this daemon only pushes.
  std::size_t concurrency = 0;
  std::size_t attempts = 0;
  std::chrono::milliseconds backoff{};
  std::chrono::milliseconds max_backoff{};
  /// Zero is no limit.
  std::chrono::milliseconds timeout{};
  /// One that the file does not name starts its threads with its first job.
  bool is_named = false;
};

/// What is empty, or zero, was not given.
struct schedule_settings {
  std::string origin{};
  std::string name{};
  std::string call{};
  /// In place of all but `zone` and `catch_up`: where to look for `#[Scheduled]`.
  std::filesystem::path scan{};

  std::string cron{};
  std::string zone{};
  std::chrono::milliseconds catch_up{};

  /// From the start of one run, or else from its end.
  std::chrono::milliseconds every{};
  std::chrono::milliseconds pause{};
  std::chrono::milliseconds initial_delay{};
};

struct service_settings {
  std::string origin{};
  std::string name{};
  /// One of these two.
  std::filesystem::path script{};
  std::string class_name{};
  std::vector<std::string> arguments{};
  std::size_t replicas = 0;
  /// `always`, `on_failure` or `never`.
  std::string restart{};
  std::chrono::milliseconds backoff{};
};

struct tracing_settings {
  /// It is on wherever an endpoint is given.
  bool enabled = false;
  bool disabled = false;
  bool context = false;
  std::string endpoint{};
  std::string traces_endpoint{};
  std::string protocol{};
  /// `NAME=VALUE,...`, with percent escapes, as is `resource`.
  std::string headers{};
  std::string resource{};
  std::filesystem::path tls_ca{};
  std::chrono::milliseconds timeout{};
  std::chrono::milliseconds batch_delay{};
  std::size_t max_queue = 0;
  std::string service_name{};
  std::string service_version{};
  std::string sampler{};
  double ratio = 1;
  bool apm = true;
  std::chrono::milliseconds slow_query{};
  bool query_values = false;
  /// Zero is no limit.
  std::size_t max_message_bytes = 0;
  std::size_t max_stack_bytes = 0;

  [[nodiscard]] bool exports() const noexcept {
    return !disabled && (enabled || !endpoint.empty() || !traces_endpoint.empty());
  }
  [[nodiscard]] bool propagates() const noexcept { return exports() || (context && !disabled); }
};

struct acme_settings {
  std::string directory{};
  std::string email{};
  std::filesystem::path tls_ca{};
};

struct internal_settings {
  /// Empty when the internal server is off.
  std::string listen;
  std::vector<std::string> allow_ips{};
};

struct log_settings {
  /// One of spdlog's level names.
  std::string level;
  std::string format{};
};

/// The top level of the file, or one of its sites with the top level's values filled in.
struct settings {
  http_settings http;
  php_settings php;
  async_settings async;
  shared_settings shared;
  internal_settings internal;
  log_settings log;
  std::vector<executor_settings> executors{};
  websocket_settings websockets{};
  pusher_settings pusher{};
  jobs_settings jobs{};
  /// `default` and `schedules` are always among them.
  std::vector<queue_settings> queues{};
  std::vector<schedule_settings> schedules{};
  std::vector<service_settings> services{};
  tracing_settings tracing{};
  acme_settings acme{};
  std::filesystem::path state_dir{};

  /// Empty at the top level.
  std::string name{};
  /// In lower case: `example.com`, `*.example.com` or `*`.
  std::vector<std::string> hosts{};
  std::vector<rule_settings> rules{};
  std::vector<settings> sites{};

  [[nodiscard]] std::string log_prefix() const { return name.empty() ? "" : "site " + name + ": "; }

  /// The sites that are served. With no `sites`, the top level is the only one.
  [[nodiscard]] std::span<const settings> served() const noexcept {
    return sites.empty() ? std::span{this, 1} : std::span{sites};
  }
};

} // namespace troupe
