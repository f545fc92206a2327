#include "actors/remote/store.hpp"

#include "actors/core/mailbox.hpp"
#include "actors/remote/link.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <fnmatch.h>
#include <pthread.h>
#include <spdlog/spdlog.h>
#include <store_script.hpp>

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <thread>

namespace troupe::remote {
namespace {

namespace asio = boost::asio;

constexpr auto retry_delay = 200ms;

asio::ssl::context tls_context_for(const store_settings& config) {
  asio::ssl::context tls{asio::ssl::context::tls_client};
  if (!config.tls)
    return tls;
  tls.set_verify_mode(asio::ssl::verify_peer);
  try {
    if (config.tls_ca.empty())
      tls.set_default_verify_paths();
    else
      tls.load_verify_file(config.tls_ca);
    if (!config.tls_cert.empty()) {
      tls.use_certificate_chain_file(config.tls_cert);
      tls.use_private_key_file(config.tls_key, asio::ssl::context::pem);
    }
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error{(config.match.empty() ? "jobs.redis" : "shared.stores") +
                             std::string{": cannot use the TLS files for "} + config.url + ": " +
                             error.what()};
  }
  return tls;
}

bool is_refusal_by_replica(const response& got) {
  return got.failure.find("READONLY") != std::string::npos;
}

/// `got` answers HELLO, with names and values in turn.
bool has_role_of_replica(const response& got) {
  const auto role = std::ranges::find(got.fields, "role");
  return got.fields.end() - role >= 2 && role[1] == "replica";
}

} // namespace

void check_tls_files(const store_settings& config) {
  tls_context_for(config);
}

class store::session {
public:
  session(store_settings given, std::string_view script, removal_handler on_removal)
      : config{std::move(given)}, script_{script}, on_removal_{std::move(on_removal)} {
    post([this] { connect(); });
    thread_ = std::thread{[this] {
      pthread_setname_np(pthread_self(), "store");
      while (!io_.stopped())
        contain_faults([this] { io_.run(); });
    }};
  }

  void post(std::function<void()> work) { asio::post(io_, std::move(work)); }

  void stop() {
    if (!thread_.joinable())
      return;
    post([this] {
      if (state == phase::up)
        send(*commands_, {"PING"}, [this](const response& /*the last*/) { end(); });
      else
        end();
    });
    thread_.join();
  }

  void after(std::chrono::milliseconds pause, std::function<void()> work) {
    if (state == phase::stopped)
      return;
    const auto timer = timers_.emplace(timers_.end(), io_, pause);
    timer->async_wait(
        [this, timer, work = std::move(work)](const boost::system::error_code& /*cancelled*/) {
          timers_.erase(timer);
          if (state != phase::stopped)
            work();
        });
  }

  void run(std::size_t keys, words arguments, response_handler done) {
    ++calls;
    auto made =
        std::make_shared<script_call>(std::to_string(keys), std::move(arguments), std::move(done));
    if (state == phase::up)
      evaluate(made);
    else if (state == phase::connecting)
      held_.push_back(std::move(made));
    else
      post([this, made, why = absence_] { fail(*made, why); });
  }

  /// `down` follows an attempt that failed. Calls then fail at once, while further attempts go on.
  enum class phase : std::uint8_t { connecting, up, down, stopped };

  const store_settings config;
  const std::string name = fmt::format("{}", fmt::join(config.match, ","));
  std::atomic<phase> state = phase::connecting;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> failures = 0;
  std::atomic<std::uint64_t> disconnects = 0;
  std::map<std::string, std::vector<std::function<void()>>> watchers;
  std::function<void(std::string_view)> hear_broadcast = [](std::string_view /*text*/) {};

private:
  struct script_call {
    std::string key_count;
    words arguments;
    response_handler done;
  };

  static void send(link& over, std::initializer_list<std::string_view> command,
                   response_handler done) {
    over.call({command.begin(), command.size()}, std::move(done));
  }

  void evaluate(const std::shared_ptr<script_call>& made, bool is_loaded = true) {
    std::vector<std::string_view> command{is_loaded ? "EVALSHA" : "EVAL",
                                          is_loaded ? std::string_view{digest_} : script_,
                                          made->key_count};
    command.insert(command.end(), made->arguments.begin(), made->arguments.end());
    commands_->call(command, [this, made, is_loaded](response got) {
      if (got.failure.empty())
        return made->done(std::move(got));
      if (is_loaded && got.failure.starts_with("NOSCRIPT"))
        return evaluate(made, false);
      // Its name may lead to the new primary by now.
      if (state == phase::up && is_refusal_by_replica(got))
        lose("it has become a replica");
      fail(*made, "failed: " + got.failure);
    });
  }

  void fail(const script_call& made, const std::string& why) {
    ++failures;
    made.done({.failure = "Redis at " + config.url + ' ' + why});
  }

  void connect() {
    const auto on_broken = [this](const std::string& why) { lose(why); };
    commands_ = open({.on_broken = on_broken, .on_tick = [this] { watch_role(); }});
    events_ = open({on_broken, [this](const std::string& event) { hear(event); }});

    // Nothing is called before the subscription stands, so no change is missed.
    send(*events_, {"SUBSCRIBE", events_channel_}, step([this](const response& /*done*/) {
      if (config.database != "0")
        send(*commands_, {"SELECT", config.database}, step());
      // A replica, or a server that is still loading, refuses this, and so counts as away.
      send(*commands_, {"DEL", config.prefix + "probe"}, step());
      ask_for_role();
      send(*commands_, {"SCRIPT", "LOAD", script_},
           step([this](response got) { come_up(got.take(0).value_or("")); }));
    }));
  }

  /// Finds a replica that gets no calls, and one that accepts writes.
  void watch_role() {
    if (state != phase::up)
      return;
    send(*commands_, {"DEL", config.prefix + "probe"},
         [this, attempt = attempts_](const response& got) {
           if (attempt == attempts_ && is_refusal_by_replica(got))
             lose(got.failure);
         });
    ask_for_role();
  }

  /// Unlike ROLE, HELLO needs no right in an ACL.
  void ask_for_role() {
    send(*commands_, {"HELLO", "2"}, [this, attempt = attempts_](const response& got) {
      if (attempt == attempts_ && has_role_of_replica(got))
        lose("it is a replica");
    });
  }

  void hear(const std::string& event) {
    if (event.starts_with('b'))
      return hear_broadcast(std::string_view{event}.substr(1));
    const auto key = event.substr(std::min<std::size_t>(event.size(), 1));
    if (event.starts_with('r'))
      on_removal_(key);
    wake(watchers.extract(key));
  }

  std::shared_ptr<link> open(link::owner told) {
    auto made = std::make_shared<link>(io_, config, tls_, std::move(told));
    made->open();
    auto logged_in = [next = step()](response got) {
      // The rest of the error could repeat the password.
      if (!got.failure.empty())
        got.failure = "the login was refused: " + got.failure.substr(0, got.failure.find(' '));
      next(std::move(got));
    };
    if (!config.user.empty())
      send(*made, {"AUTH", config.user, config.password}, logged_in);
    else if (!config.password.empty())
      send(*made, {"AUTH", config.password}, logged_in);
    return made;
  }

  /// Handles one answer in the making of a connection.
  response_handler step(response_handler next = {}) {
    return [this, attempt = attempts_, next = std::move(next)](response got) {
      if (attempt != attempts_)
        return;
      if (!got.failure.empty())
        lose(got.failure);
      else if (next)
        next(std::move(got));
    };
  }

  void come_up(std::string digest) {
    digest_ = std::move(digest);
    absence_.clear();
    on_removal_(std::nullopt);
    state = phase::up;
    spdlog::info("connected to Redis at {}", config.url);
    for (const auto& made : std::exchange(held_, {}))
      evaluate(made);
  }

  void lose(const std::string& why) {
    if (state == phase::up) {
      ++disconnects;
      spdlog::warn("lost Redis at {}: {}", config.url, why);
      disconnect(phase::connecting, why);
      if (state != phase::stopped)
        connect();
      return;
    }
    if (const auto now = "is unavailable: " + why; std::exchange(absence_, now) != now)
      spdlog::error("Redis at {} {}", config.url, absence_);
    disconnect(phase::down, why);
    retry_.expires_after(retry_delay);
    retry_.async_wait([this](const boost::system::error_code& /*cancelled*/) {
      if (state == phase::down)
        connect();
    });
  }

  void end() {
    absence_ = "is no longer used: the daemon has stopped";
    disconnect(phase::stopped, absence_);
    retry_.cancel();
    for (auto& each : timers_)
      each.cancel();
  }

  void disconnect(phase next, const std::string& why) {
    state = next;
    ++attempts_;
    for (const auto& each : {commands_, events_})
      each->close(why + ". The operation may or may not have been done");
    if (next != phase::connecting)
      for (const auto& made : std::exchange(held_, {}))
        fail(*made, absence_);
    // Changes go unheard meanwhile. So the waiters ask again, and learn if Redis stays away.
    for (auto all = std::exchange(watchers, {}); !all.empty();)
      wake(all.extract(all.begin()));
  }

  static void wake(const decltype(watchers)::node_type& waiting) {
    if (waiting)
      for (const auto& each : waiting.mapped())
        each();
  }

  const std::string_view script_;
  const removal_handler on_removal_;
  const std::string events_channel_ = config.prefix + "events";
  asio::ssl::context tls_ = tls_context_for(config);
  /// It runs until `end`, since a link or `retry_` always waits for something.
  asio::io_context io_{1};
  asio::steady_timer retry_{io_};
  std::list<asio::steady_timer> timers_;
  std::shared_ptr<link> commands_;
  std::shared_ptr<link> events_;
  std::uint64_t attempts_ = 0;
  std::string digest_;
  std::string absence_;
  std::vector<std::shared_ptr<script_call>> held_;
  std::thread thread_;
};

store::store(store_settings config, removal_handler on_removal)
    : session_{std::make_unique<session>(std::move(config), store_script, std::move(on_removal))} {}

store::store(store_settings config, std::string_view script)
    : session_{std::make_unique<session>(std::move(config), script, [](const auto& /*key*/) {})} {}

store::~store() {
  stop();
}

void store::stop() {
  session_->stop();
}

bool store::matches(const std::string& key) const noexcept {
  return std::ranges::any_of(session_->config.match, [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), key.c_str(), 0) == 0;
  });
}

const std::string& store::name() const noexcept {
  return session_->name;
}

bool store::is_up() const noexcept {
  return session_->state == session::phase::up;
}

std::vector<shared::measurement> store::measure() const {
  using enum shared::measurement::kind;
  const auto series = [&](std::string_view metric, std::string_view help, auto kind,
                          std::uint64_t number) -> shared::measurement {
    return {metric, help, kind, static_cast<double>(number), "store", name()};
  };
  return {series("store_up", "1 while the store is connected.", gauge, is_up() ? 1 : 0),
          series("store_calls_total", "Calls to the store.", counter, session_->calls),
          series("store_failures_total", "Calls that failed.", counter, session_->failures),
          series("store_disconnects_total", "Connections lost.", counter, session_->disconnects)};
}

void store::post(std::function<void()> work) const {
  session_->post(std::move(work));
}

void store::call(const subject& about, words operation, response_handler done) {
  const auto& prefix = config().prefix;
  words arguments;
  for (const auto* kind : {"entry:", "data:", "expiry:", "unreadable:", "taken:"})
    arguments.push_back(prefix + kind + about.key);
  const auto keys = arguments.size();
  arguments.insert(arguments.end(), {prefix + "events", about.key, std::string{name_of(about.type)},
                                     std::to_string(about.limit)});
  std::ranges::move(operation, std::back_inserter(arguments));
  run(keys, std::move(arguments), std::move(done));
}

void store::run(std::size_t keys, words arguments, response_handler done) {
  session_->run(keys, std::move(arguments), std::move(done));
}

void store::broadcast(std::string text, response_handler done) const {
  post([this, text = std::move(text), done = std::move(done)] {
    session_->run(0, {config().prefix + "events", 'b' + text}, done);
  });
}

void store::on_broadcast(std::function<void(std::string_view)> hear) const {
  post([this, hear = std::move(hear)] { session_->hear_broadcast = hear; });
}

void store::after(std::chrono::milliseconds pause, std::function<void()> work) {
  session_->after(pause, std::move(work));
}

const store_settings& store::config() const noexcept {
  return session_->config;
}

void store::on_change(const std::string& key, std::function<void()> wake) {
  session_->watchers[key].push_back(std::move(wake));
}

} // namespace troupe::remote
