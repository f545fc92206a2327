#include "config/table.hpp"

#include "config/processors.hpp"
#include "config/site_fields.hpp"
#include "config/text.hpp"
#include "config/tracing_fields.hpp"

#include <algorithm>

namespace troupe {

namespace {

field codings(std::vector<std::string>& member) {
  auto result = as::list(member, "br, zstd and gzip; or off", [](std::string& name) {
    name = lower_case(name);
    return name == "br" || name == "zstd" || name == "gzip";
  });
  result.read = [read_list = result.read](const written& value) {
    bool on = true;
    return read_list(as::flag(on).read(value) && !on ? written{} : value);
  };
  return result;
}

bool is_class_name(const std::string& text) {
  return std::ranges::all_of(text, [](unsigned char each) {
    return std::isalnum(each) != 0 || each == '_' || each == '\\' || each >= 0x80;
  });
}

bool is_site_name(std::string& text) {
  text = lower_case(text);
  return text.size() <= 64 && !text.starts_with('.') &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") == std::string::npos;
}

bool is_url_word(const std::string& text) {
  return lower_case(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") ==
         std::string::npos;
}

bool is_any_text(const std::string& /*text*/) {
  return true;
}

bool is_https_url(const std::string& text) {
  return text.starts_with("https://") && text.find(' ') == std::string::npos;
}

bool is_email_or_nothing(const std::string& text) {
  return text.empty() ||
         (std::ranges::count(text, '@') == 1 && text.find_first_of(" ,:?") == std::string::npos);
}

/// systemd puts colons between a unit's directories.
field first_path(std::filesystem::path& member) {
  auto result = as::path(member);
  result.read = [read_path = result.read](written value) {
    if (value.in_variable)
      value.text.resize(std::min(value.text.find(':'), value.text.size()));
    return read_path(value);
  };
  return result;
}

field paths_or_off(std::vector<std::filesystem::path>& member) {
  auto result = as::paths(member);
  result.expected += ", or off";
  result.read = [read_paths = result.read](const written& value) {
    bool on = true;
    return read_paths(as::flag(on).read(value) && !on ? written{} : value);
  };
  return result;
}

field hook_categories(std::vector<std::string>& member) {
  static const std::vector<std::string> all{"sleep", "streams", "net", "curl"};
  auto result = as::list(member, "sleep, streams, net (with streams) and curl; or all, or off",
                         [](std::string& name) {
                           name = lower_case(name);
                           return std::ranges::count(all, name) > 0;
                         });
  result.read = [&member, read_list = result.read](const written& value) {
    if (bool on = true; lower_case(value.text) == "all" || as::flag(on).read(value))
      return read_list(on ? written{.items = all} : written{});
    const auto has = [&](const char* name) { return std::ranges::count(member, name) > 0; };
    return read_list(value) && (has("streams") || !has("net"));
  };
  return result;
}

} // namespace

std::vector<setting> settings_table(settings& config) {
  using namespace std::chrono_literals;
  constexpr std::size_t kib = 1024;
  constexpr std::size_t mib = 1024 * kib;
  constexpr std::size_t gib = 1024 * mib;
  constexpr std::size_t most_threads = 4096;
  constexpr std::size_t most_fibers = 100'000;
  constexpr std::size_t most_queued = 10'000'000;

  auto& http = config.http;
  auto& php = config.php;
  auto& async = config.async;
  auto& shared = config.shared;
  auto& tracing = config.tracing;

  const auto io_threads = [] { return std::max<std::size_t>(usable_processors() / 2, 1); };
  const auto php_workers = [&php] { return usable_processors() * (php.worker_mode ? 1 : 4); };
  const auto request_queue = [&php] { return std::max<std::size_t>(php.workers * 128, 4096); };
  const auto task_queue = [&async] { return async.workers * 64; };

  using enum scope;

  // clang-format off
  return {
    {"name", "", as::text(config.name, "up to 64 letters, digits, ., _ and -", is_site_name), "",
     "What metrics, logs and stored data call an entry of `sites`. By default it is its first host."},
    {"hosts", "", as::host_names(config.hosts), "*", "The host names that a site answers to."},
    {"state_dir", "STATE_DIRECTORY", first_path(config.state_dir), ".troupe",
     "Where Troupe keeps what must outlast it. It is made when it is first needed.", daemon},

    {"http.listen", "LISTEN_ADDR", as::addresses(http.listen), "127.0.0.1:8080",
     "Where the sites are served: an [address](listeners.md), or a list. A bare port is on "
     "127.0.0.1; port 0 takes any free one.", daemon},
    {"http.http2", "HTTP2_ENABLED", as::flag(http.http2), "true",
     "Whether clients may use HTTP/2.", daemon},
    {"http.proxy_protocol", "PROXY_PROTOCOL_PEERS", as::proxies(http.proxy_protocol), "",
     "Peers that must begin each connection with a PROXY header, which names the client.", daemon},
    {"http.document_root", "DOCUMENT_ROOT", as::path_or_false(http.document_root), "public",
     "The directory of the site's scripts and static files. `false` gives every request to "
     "`php.entry`."},
    {"http.io_threads", "TOKIO_WORKERS",
     as::count_or_auto(http.io_threads, most_threads, io_threads), "auto",
     "Threads that read requests and write responses. `auto` is one for every two CPUs.", daemon},
    {"http.max_connections", "MAX_CONNECTIONS",
     as::count(http.max_connections, 1, most_queued), "10000",
     "Open connections. At the limit, new clients wait to be accepted.", daemon},
    {"http.max_header_bytes", "MAX_HEADER_BYTES",
     as::size(http.max_header_bytes, kib, mib), "64KiB",
     "A request's first line and headers together. More gets 431.", daemon},
    {"http.max_body_bytes", "MAX_BODY_BYTES", as::size(http.max_body_bytes, 1, 1024 * gib), "64MiB",
     "A request's body. More gets 413. PHP's `post_max_size` applies as well."},
    {"http.buffer_bytes", "RESPONSE_BUFFER_BYTES", as::size(http.buffer_bytes, 0, gib), "1MiB",
     "A request or response body past this size goes to a temporary file."},
    {"http.spool_max_bytes", "RESPONSE_SPOOL_MAX_BYTES",
     as::size(http.spool_max_bytes, 0, 1024 * gib), "1GiB",
     "The temporary files of all a site's responses together. A response that needs more gets 503."},
    {"http.compression", "COMPRESSION_ENCODINGS", codings(http.compression), "br,zstd,gzip",
     "The encodings that responses may get, the most preferred first, or `off`."},
    {"http.tls_cert", "TLS_CERT", as::optional_path(http.tls_cert), "",
     "A PEM file with the certificate, then its chain."},
    {"http.tls_key", "TLS_KEY", as::unreported(as::optional_path(http.tls_key)), "",
     "A PEM file with the certificate's private key."},
    {"http.acme", "ACME_ENABLED", as::flag(http.acme), "false",
     "Gets and renews a [certificate](certificates.md) for `hosts`, unless there is a `tls_cert`."},
    {"http.https_only", "HTTPS_ONLY", as::flag(http.https_only), "true",
     "A site that has a certificate redirects plain HTTP to HTTPS."},
    {"http.tls_min_version", "TLS_MIN_VERSION", as::choice(http.tls_min_version, {"1.2", "1.3"}),
     "1.2", "The oldest version of TLS that a client may use.", daemon},
    {"http.header_timeout", "HEADER_TIMEOUT_SECONDS",
     as::duration(http.header_timeout, 1ms, 1s), "5s",
     "How long a client may take to send a request's headers.", daemon},
    {"http.body_timeout", "BODY_TIMEOUT_SECONDS", as::duration(http.body_timeout, 1ms, 1s), "30s",
     "How long a client may pause while it sends a body."},
    {"http.write_timeout", "WRITE_TIMEOUT_SECONDS",
     as::duration(http.write_timeout, 1ms, 1s), "30s",
     "How long a client may pause while it reads a response."},
    {"http.keep_alive_timeout", "KEEP_ALIVE_TIMEOUT_SECONDS",
     as::duration(http.keep_alive_timeout, 1ms, 1s), "75s",
     "How long a connection stays open between requests.", daemon},
    {"http.trusted_proxies", "TRUSTED_PROXIES", as::proxies(http.trusted_proxies), "",
     "Peers whose `http.forwarded_headers` are believed."},
    {"http.forwarded_headers", "FORWARDED_HEADERS", as::proxy_headers(http.forwarded_headers),
     "x-forwarded-for,x-forwarded-proto",
     "The headers that those proxies set on every request. No other is believed."},
    {"http.symlink_allow_paths", "SYMLINK_ALLOW_PATHS", as::paths(http.symlink_allow_paths), "",
     "Places outside the document root that its symbolic links may lead to."},
    {"http.deny_paths", "DENY_PATHS", as::globs(http.deny_paths), "",
     "Paths under which nothing is served: no file, no script and no route."},
    {"http.deny_scripts", "PHP_DENY_PATHS", as::globs(http.deny_scripts), "",
     "Paths under which no script runs. Their static files are served."},
    {"http.deny_fallback", "PHP_DENY_FALLBACK", as::status_or_script(http.deny_fallback), "404",
     "What answers in place of a denied path or script."},
    {"http.static_max_age", "STATIC_MAX_AGE", as::cache_age(http.static_max_age), "off",
     "How long a client may keep a static file without asking again."},
    {"http.precompressed", "PRECOMPRESSED", as::flag(http.precompressed), "true",
     "Sends `FILE.br`, `FILE.zst` or `FILE.gz` in place of a static file, unless it is older."},
    {"http.accel_redirect", "", as::folders_by_prefix(http.accel_redirect), "",
     "The paths that `X-Accel-Redirect` may name, and the folder of each."},
    {"http.sendfile_paths", "SENDFILE_PATHS", as::paths(http.sendfile_paths), "",
     "The folders in which `X-Sendfile` may name a file."},
    {"http.error_pages", "ERROR_PAGES_DIR", as::optional_path(http.error_pages), "",
     "A directory of pages such as `404.html`, read at start and at a reload."},
    {"http.rate_limit", "RATE_LIMIT", as::count(http.rate_limit, 0, gib), "0",
     "Requests from one address in a window. More get 429. 0 is no limit."},
    {"http.rate_window", "RATE_WINDOW_SECONDS", as::duration(http.rate_window, 1s, 1s), "60s",
     "The length of that window."},
    {"http.frame_options", "FRAME_OPTIONS",
     as::choice(http.frame_options, {"off", "sameorigin", "deny"}), "off",
     "Who may show the site in a frame, unless a script says."},
    {"http.access_log", "ACCESS_LOG", as::choice(http.access_log, {"off", "error", "all"}), "off",
     "Which requests are logged. `error` is those with a status of 400 or more."},

    {"php.entry", "ENTRY_FILE", as::optional_path(php.entry, http.document_root), "",
     "The front controller or worker script, relative to the document root."},
    {"php.worker_mode", "WORKER_MODE_ENABLED", as::flag(php.worker_mode), "false",
     "Boots `php.entry` once on each worker, and gives requests to its `oxphp_worker()` handler."},
    {"php.workers", "PHP_WORKERS",
     as::reported_as_text(as::count_or_auto(php.workers, most_threads, php_workers)), "auto",
     "Threads that run requests. `auto` is one for each CPU in worker mode, and otherwise four for each."},
    {"php.max_fibers", "WORKER_MAX_FIBERS", as::count(php.max_fibers, 1, most_fibers), "1024",
     "Requests at once on one worker, in worker mode. Use 1 for a framework that keeps request "
     "state in singletons."},
    {"php.hooks", "RUNTIME_HOOKS", hook_categories(php.hooks), "off",
     "Blocking calls that let other requests and tasks run: `all`, or a list of `sleep`, "
     "`streams`, `net` and `curl`. An executor's tasks always have them all."},
    {"php.max_memory_mib", "WORKER_MAX_MEMORY_MIB", as::count(php.max_memory_mib, 0, mib), "0",
     "In worker mode, a thread whose PHP heap is larger after a request is replaced. 0 is no "
     "limit."},
    {"php.queue_capacity", "QUEUE_CAPACITY",
     as::count_or_auto(php.queue_capacity, most_queued, request_queue), "auto",
     "Requests that may wait for a worker. More get 529. `auto` is 128 for each worker, and at "
     "least 4096."},
    {"php.queue_timeout", "QUEUE_WAIT_TIMEOUT_MS", as::duration(php.queue_timeout, 0ms, 1ms), "10s",
     "How long a request may wait for a worker before it gets 529. 0 is no limit."},
    {"php.request_timeout", "REQUEST_TIMEOUT_SECONDS", as::duration(php.request_timeout, 0ms, 1s),
     "0", "How long a request may take by the clock, whatever it waits for and whatever its script "
     "sets. Then it gets 504. 0 is no limit."},
    {"php.drain_timeout", "DRAIN_TIMEOUT_SECONDS", as::duration(php.drain_timeout, 0ms, 1s), "25s",
     "How long requests and tasks get to finish when their worker, or the daemon, stops.", daemon},
    {"php.slow_log_after", "SLOW_LOG_AFTER_MS", as::duration(php.slow_log_after, 0ms, 1ms), "0",
     "A request that takes longer is logged, with its PHP backtrace. 0 is off."},
    {"php.stuck_timeout", "STUCK_TIMEOUT_SECONDS", as::duration(php.stuck_timeout, 10ms, 1s), "60s",
     "A thread that stays in one call into C for this long is reported, and replaced."},
    {"php.max_stuck_workers", "MAX_STUCK_WORKERS",
     as::count(php.max_stuck_workers, 0, most_threads), "8",
     "Stuck threads that are replaced, in each pool. With one more, the daemon is unhealthy."},
    {"php.watch", "PHP_WATCH", paths_or_off(php.watch), "",
     "For development: files and directories in which a change reloads the daemon.", daemon},
    {"php.winter_aliases", "WINTER_ALIASES", as::flag(php.winter_aliases), "true",
     "Gives the `Troupe\\Concurrent` classes Winter's names too, unless the application "
     "has Winter's own.", daemon},
    {"php.configurations", "PHP_CONFIGURATIONS",
     as::list(php.configurations, "class names", is_class_name), "",
     "`#[Configuration]` classes to autoload when an executor's name is looked up."},
    {"php.ini", "", as::directives(php.ini), "",
     "Directives that override `php.ini`."},
    {"php.environment", "", as::directives(php.environment), "",
     "Variables that PHP sees, over the daemon's own and its `SERVER_SOFTWARE`."},

    {"async.workers", "ASYNC_WORKERS", as::count(async.workers, 0, most_threads), "0",
     "Threads that run tasks. With 0, `oxphp_async()` throws."},
    {"async.queue_capacity", "ASYNC_QUEUE_CAPACITY",
     as::count_or_auto(async.queue_capacity, most_queued, task_queue), "auto",
     "Tasks that may wait for an async worker. Past it, `oxphp_async()` throws. `auto` is 64 for "
     "each worker."},
    {"async.max_fibers", "ASYNC_MAX_FIBERS", as::count(async.max_fibers, 1, most_fibers), "256",
     "Tasks at once on one async worker. Times `async.workers`, it caps the tasks that are queued "
     "or running."},
    {"async.bootstrap", "ASYNC_BOOTSTRAP", as::optional_path(async.bootstrap), "",
     "A PHP file that each async worker and job thread runs once, before its first task or job."},

    {"websockets.origins", "WEBSOCKET_ORIGINS", as::origins(config.websockets.origins), "",
     "Pages on other origins than the site's own that may open a socket."},
    {"websockets.max_message_bytes", "WEBSOCKET_MAX_MESSAGE_BYTES",
     as::size(config.websockets.max_message_bytes, kib, gib), "1MiB",
     "One message from a client, or to a topic. A client that sends more is closed with 1009."},
    {"websockets.max_queue_bytes", "WEBSOCKET_MAX_QUEUE_BYTES",
     as::size(config.websockets.max_queue_bytes, kib, gib), "1MiB",
     "What may wait for one client. A subscriber that is further behind is disconnected."},
    {"websockets.ping_after", "WEBSOCKET_PING_AFTER_SECONDS",
     as::duration(config.websockets.ping_after, 10ms, 1s), "30s",
     "A client that is silent this long is pinged, and after as long again, disconnected."},
    {"websockets.compression", "WEBSOCKET_COMPRESSION", as::flag(config.websockets.compression), "false",
     "Compresses messages for clients that ask. Each then takes more memory."},

    {"pusher.app_id", "", as::text(config.pusher.app_id, "letters, digits, ., _ and -", is_url_word), "",
     "With `key` and `secret`, it turns the [Pusher protocol](pusher.md) on."},
    {"pusher.key", "", as::text(config.pusher.key, "letters, digits, ., _ and -", is_url_word), "",
     "What clients connect with. It is public."},
    {"pusher.secret", "TROUPE_PUSHER_SECRET", as::secret(config.pusher.secret), "",
     "What the application signs with."},
    {"pusher.origins", "", as::origins(config.pusher.origins), "*",
     "As `websockets.origins`. No cookie counts here, so the default is any."},
    {"pusher.max_event_bytes", "", as::size(config.pusher.max_event_bytes, kib, 16 * mib), "100KiB",
     "One event's data, or one message from a client."},
    {"pusher.client_events", "", as::count(config.pusher.client_events, 0, 10'000), "10",
     "Events that one client may send in a second. 0 turns them off."},

    {"jobs.lease", "JOBS_LEASE_SECONDS", as::duration(config.jobs.lease, 300ms, 1s), "30s",
     "How long a job stays with a daemon that has fallen silent. One that runs keeps renewing it."},
    {"jobs.max_bytes", "JOBS_MAX_BYTES", as::size(config.jobs.max_bytes, kib, 256 * mib), "16MiB",
     "One job's arguments. Past it, a push throws."},

    {"shared.enabled", "SHARED_ENABLED", as::flag(shared.enabled), "true",
     "Off removes the `OxPHP\\Shared` classes, with their metrics and endpoints.", daemon},
    {"shared.metrics", "SHARED_METRICS_ENABLED", as::flag(shared.metrics), "true",
     "The `oxphp_shared_*` metrics."},
    {"shared.max_unnamed_series", "SHARED_MAX_UNNAMED_SERIES",
     as::count(shared.max_unnamed_series, 0, most_queued), "100",
     "Objects with no Registry name that get metrics of their own, the oldest first."},
    {"shared.introspection", "SHARED_INTROSPECTION_ENABLED", as::flag(shared.introspection), "true",
     "The `/__ox_shared/` endpoints."},
    {"shared.previews", "SHARED_INTROSPECTION_PREVIEW_ENABLED", as::flag(shared.previews), "false",
     "Lets the internal server show stored values: previews, maps' keys and counters' numbers."},
    {"shared.preview_string_bytes", "SHARED_PREVIEW_STRING_LIMIT",
     as::count(shared.preview_string_bytes, 0, 64 * kib), "256",
     "How much of each string a preview shows."},
    {"shared.preview_items", "SHARED_PREVIEW_ARRAY_LIMIT",
     as::count(shared.preview_items, 0, 1000), "20",
     "How many items of each array, map or channel a preview shows."},
    {"shared.max_entries", "SHARED_MAX_ENTRIES",
     as::count(shared.max_entries, 1, most_queued), "100000",
     "Shared objects alive at once. Past it, a constructor throws."},
    {"shared.max_bytes", "SHARED_MAX_BYTES", as::size(shared.max_bytes, 1, 1024 * gib), "1GiB",
     "All Shared objects and their values together. Past it, a constructor or a write throws."},
    {"shared.max_value_bytes", "SHARED_MAX_VALUE_SIZE",
     as::size(shared.max_value_bytes, 1, gib), "1MiB",
     "One serialized value in any Shared object."},
    {"shared.max_channel_bytes", "SHARED_MAX_CHANNEL_BYTES",
     as::size(shared.max_channel_bytes, 0, 1024 * gib), "64MiB",
     "Bounds one channel's capacity, at 32 bytes a slot. A capacity of 1 is always allowed."},
    {"shared.cycle_search_depth", "SHARED_CYCLE_DETECT_DEPTH",
     as::count(shared.cycle_search_depth, 1, most_queued), "16",
     "How deep a write follows Shared objects that hold others, to rule out a cycle. Past it, the "
     "write throws."},
    {"shared.cycle_search_edges", "SHARED_CYCLE_DETECT_EDGES",
     as::count(shared.cycle_search_edges, 1, most_queued), "10000",
     "How many references that search follows. Past it, the write throws."},
    {"shared.lock_diagnostics", "SHARED_LOCK_DIAGNOSTICS",
     as::choice(shared.lock_diagnostics, {"off", "warn", "strict"}), "strict",
     "A lock cycle always throws. Unless this is `off`, it is logged too."},

    {"tracing.endpoint", "OTEL_EXPORTER_OTLP_ENDPOINT", as::web_url(tracing.endpoint), "",
     "The collector, such as `http://localhost:4318`. It turns [tracing](tracing.md) on."},
    {"tracing.traces_endpoint", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", as::web_url(tracing.traces_endpoint), "",
     "In its place: the whole URL, to which `/v1/traces` is not added."},
    {"tracing.enabled", "OTEL_ENABLED", as::flag(tracing.enabled), "false",
     "With no endpoint, exports to `http://localhost:4318`."},
    {"tracing.disabled", "OTEL_SDK_DISABLED", as::flag(tracing.disabled), "false",
     "Turns all of tracing off, whatever else is set."},
    {"tracing.context", "TRACE_CONTEXT", as::flag(tracing.context), "false",
     "Takes and passes on `traceparent` even with no export."},
    {"tracing.protocol", "OTEL_EXPORTER_OTLP_PROTOCOL",
     as::choice(tracing.protocol, {"http/protobuf", "http/json", "grpc"}), "http/protobuf",
     "Only this one can export. The others are an error once tracing is on."},
    {"tracing.headers", "OTEL_EXPORTER_OTLP_HEADERS", as::secret_pairs(tracing.headers), "",
     "Sent to the collector: `NAME=VALUE,...`, with percent escapes."},
    {"tracing.tls_ca", "OTEL_EXPORTER_OTLP_CERTIFICATE", as::optional_path(tracing.tls_ca), "",
     "A PEM file with the certificates to trust for it, in place of the system's."},
    {"tracing.timeout", "OTEL_EXPORTER_OTLP_TIMEOUT", as::duration(tracing.timeout, 1ms, 1ms), "10s",
     "For one export."},
    {"tracing.batch_delay", "OTEL_BSP_SCHEDULE_DELAY", as::duration(tracing.batch_delay, 1ms, 1ms), "1s",
     "The longest that a span waits for others to go with."},
    {"tracing.max_queue", "OTEL_BSP_MAX_QUEUE_SIZE", as::count(tracing.max_queue, 1, most_queued), "32768",
     "Spans that may wait for the collector. Past it, or past 32 MiB, new ones are dropped."},
    {"tracing.service_name", "OTEL_SERVICE_NAME", as::text(tracing.service_name, "text", is_any_text), "",
     "With none here or in `resource`, it is the site's name, or `troupe`."},
    {"tracing.service_version", "OTEL_SERVICE_VERSION", as::text(tracing.service_version, "text", is_any_text), "",
     "The resource's `service.version`."},
    {"tracing.resource", "OTEL_RESOURCE_ATTRIBUTES", as::pairs(tracing.resource), "",
     "More attributes of the resource, in the form of `headers`."},
    {"tracing.sampler", "OTEL_TRACES_SAMPLER",
     as::choice(tracing.sampler, {"parentbased_traceidratio", "parentbased_always_on",
                                  "parentbased_always_off", "traceidratio", "always_on", "always_off"}),
     "parentbased_traceidratio", "Which traces are exported. `parentbased_` follows a caller's choice."},
    {"tracing.ratio", "OTEL_TRACES_SAMPLER_ARG", as::fraction(tracing.ratio), "1",
     "The share of traces that `traceidratio` takes."},
    {"tracing.apm", "OTEL_APM_ENABLED", as::flag(tracing.apm), "true",
     "Off leaves only the spans of requests, tasks and jobs."},
    {"tracing.slow_query", "OTEL_APM_SLOW_QUERY_MS", as::duration(tracing.slow_query, 0ms, 1ms), "100ms",
     "A query that takes this long gets `oxphp.db.slow`."},
    {"tracing.query_values", "OTEL_APM_DB_CAPTURE_PARAMS_ENABLED", as::flag(tracing.query_values), "false",
     "Exports the values that are passed to a statement's `execute()`, and the error messages of databases and Redis."},
    {"tracing.max_message_bytes", "OTEL_APM_MESSAGE_MAX_BYTES", as::count(tracing.max_message_bytes, 0, mib), "4096",
     "An exception's message, a statement or any other attribute is cut here. 0 is no limit."},
    {"tracing.max_stack_bytes", "OTEL_APM_STACKTRACE_MAX_BYTES", as::count(tracing.max_stack_bytes, 0, mib), "8192",
     "The same for a stack trace."},

    {"acme.directory", "ACME_DIRECTORY",
     as::text(config.acme.directory, "a URL that starts with https://", is_https_url),
     "https://acme-v02.api.letsencrypt.org/directory",
     "The certificate authority. To turn `http.acme` on is to accept its terms.", daemon},
    {"acme.email", "ACME_EMAIL",
     as::unreported(as::text(config.acme.email, "an email address", is_email_or_nothing)), "",
     "Where the authority may write to you.", daemon},
    {"acme.tls_ca", "ACME_TLS_CA", as::optional_path(config.acme.tls_ca), "",
     "A PEM file with the certificates to trust for that URL, in place of the system's.", daemon},

    {"internal.listen", "INTERNAL_ADDR", as::address_or_off(config.internal.listen),
     "127.0.0.1:9090",
     "Where `/metrics`, `/health`, `/config` and `/debug/` are served. Keep it off the public network.", daemon},
    {"internal.allow_ips", "INTERNAL_ALLOW_IPS", as::networks(config.internal.allow_ips), "",
     "If set, other peers get 403, except on the health paths. Loopback is not implied.", daemon},

    {"log.level", "LOG_LEVEL",
     as::choice(config.log.level, {"trace", "debug", "info", "warn", "error"}), "info",
     "The least severe messages that are logged.", daemon},
    {"log.format", "LOG_FORMAT", as::choice(config.log.format, {"text", "json"}), "text",
     "`json` writes each record as one object, with fields such as `request_id`.", daemon},
  };
  // clang-format on
}

std::vector<setting> executor_table(executor_settings& pool, const std::string& key) {
  constexpr std::size_t most_tasks = 1'000'000;
  const auto prefix = key + '.';
  // clang-format off
  return {
    {prefix + "type", "", as::choice(pool.type, {"fixed", "coroutine", "deferred", "thread"}),
     "fixed", "The kind of executor that `#[Async('NAME')]` gets. Only `fixed` has the keys below."},
    {prefix + "concurrency", "", as::count(pool.concurrency, 1, most_tasks), "",
     "Tasks at once, on each worker. Required."},
    {prefix + "queue", "", as::count(pool.queue, 0, most_tasks), "0",
     "Tasks that may wait for a slot. 0 is no limit."},
    {prefix + "on_reject", "", as::choice(pool.on_reject, {"abort", "caller_runs", "discard"}),
     "abort", "What becomes of a task that meets a full queue."},
  };
  // clang-format on
}

} // namespace troupe
