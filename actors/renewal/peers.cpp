#include "actors/renewal/peers.hpp"

#include "actors/renewal/link.hpp"
#include "actors/sockets/topics.hpp"

#include <pthread.h>

#include <thread>

namespace troupe::renewal {

struct peers::parts {
  void run() {
    pthread_setname_np(pthread_self(), "peers");
    loop::make_current(home);
    while (!is_dismissed) {
      home->run_once();
      // What one link reads may answer a call that another is relaying.
      do {
        for (const auto& each : links)
          each->pump();
      } while (std::ranges::any_of(links, &link::has_answers));
      if (std::erase_if(links, [](const auto& each) { return each->has_ended(); }) > 0 &&
          links.empty() && hub)
        hub->relay_by(nullptr);
      has_dependants = !std::ranges::all_of(links, &link::is_giving);
      if (!has_dependants)
        awaiting_dependants = {};
    }
    close_links();
  }

  void close_links() {
    if (hub)
      hub->relay_by(nullptr);
    for (const auto& each : std::exchange(links, {}))
      each->leave();
  }

  /// Runs `action` on the thread, and waits until it has given or dropped its reply.
  bool ask(const std::function<void(reply<bool>)>& action) const {
    answer<bool> pending;
    home->post([&, respond = pending.ask()]() mutable { action(std::move(respond)); });
    const bool result = pending.get();
    if (!pending.failure().empty())
      throw std::runtime_error{"cannot take over from the running server: " + pending.failure()};
    return result;
  }

  const std::shared_ptr<link>& add(descriptor socket, bool is_successor) {
    const auto& added = links.emplace_back(
        std::make_shared<link>(entries, std::move(socket), is_successor, on_note));
    if (hub) {
      hub->relay_by([this](std::string packed) {
        home->post([this, packed = std::move(packed)] { broadcast(packed, nullptr); });
      });
      added->on_broadcast = [this, from = added.get()](const std::string& packed) {
        hub->hear(packed);
        broadcast(packed, from);
        // That link may have been pumped already.
        home->post([] {});
      };
    }
    return added;
  }

  void broadcast(const std::string& packed, const link* except) const {
    for (const auto& each : links)
      if (each.get() != except)
        each->send_broadcast(packed);
  }

  shared::registry& entries;
  link::note_handler on_note;
  std::shared_ptr<loop> home = std::make_shared<loop>();
  std::vector<std::shared_ptr<link>> links{};
  std::weak_ptr<link> successor{};
  topics* hub = nullptr;
  reply<bool> awaiting_dependants{};
  std::atomic<bool> has_dependants = false;
  bool is_dismissed = false;
  std::thread thread{[this] { run(); }};
};

peers::peers(shared::registry& entries, std::function<void(std::string)> on_note)
    : parts_{new parts{entries, std::move(on_note)}} {}

peers::~peers() {
  parts_->home->post([&self = *parts_] { self.is_dismissed = true; });
  parts_->thread.join();
}

void peers::carry(topics& hub) {
  parts_->ask([&](reply<bool> /*done*/) { parts_->hub = &hub; });
}

void peers::follow(descriptor predecessor) {
  parts_->ask([&](reply<bool> greeted) {
    parts_->add(std::move(predecessor), /*is_successor=*/true)->open(std::move(greeted));
  });
}

void peers::add_successor(descriptor successor) {
  parts_->ask([&](reply<bool> /*done*/) {
    const auto& added = parts_->add(std::move(successor), /*is_successor=*/false);
    added->open({});
    parts_->successor = added;
  });
}

void peers::outlive_dependants() {
  parts_->ask([&](reply<bool> done) { parts_->awaiting_dependants = std::move(done); });
}

bool peers::has_dependants() const noexcept {
  return parts_->has_dependants;
}

void peers::leave() {
  flush();
  parts_->ask([&](reply<bool> /*done*/) { parts_->close_links(); });
}

void peers::flush() {
  const auto is_busy = [&] {
    return parts_->ask([&](reply<bool> respond) {
      const auto owner = std::ranges::find_if(parts_->links, &link::is_giving);
      if (owner != parts_->links.end())
        (*owner)->ping(std::move(respond));
    });
  };
  // Twice, for a call that set out just before its entry arrived there.
  for (int quiet = 0; quiet < 2;) {
    quiet = is_busy() ? 0 : quiet + 1;
    if (quiet == 0)
      std::this_thread::sleep_for(1ms);
  }
}

bool peers::send_note(const std::string& text) {
  bool is_sent = false;
  parts_->ask([&](reply<bool> read) {
    if (const auto next = parts_->successor.lock()) {
      next->send_note(text);
      next->ping(std::move(read));
      is_sent = !next->is_closed();
    }
  });
  return is_sent;
}

void peers::hand_over() {
  parts_->ask([&](reply<bool> /*done*/) {
    if (const auto next = parts_->successor.lock())
      next->hand_over();
  });
  flush();
}

} // namespace troupe::renewal
