#include "actors/core/mailbox.hpp"

#include "actors/core/spin.hpp"

#include <caf/actor_system.hpp>
#include <caf/actor_system_config.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/event_based_actor.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <spdlog/spdlog.h>

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(troupe::envelope)

namespace troupe {
namespace {

/// The messages that one thread handles in a row, before it gets back to its own work.
constexpr std::size_t messages_at_once = 64;

/// It is never destroyed: a handle dropped after that would crash, and any thread may hold one.
caf::actor_system& the_system() {
  static auto* const system = [] {
    auto* config = new caf::actor_system_config;
    // The scheduler only takes overflow. Its default policy polls, even when idle.
    config->set("scheduler.policy", caf::atom("sharing"));
    config->set("scheduler.max-threads", 1);
    return new caf::actor_system{*config};
  }();
  return *system;
}

class message_actor : public caf::event_based_actor {
public:
  message_actor(caf::actor_config& config, envelope_handler handle)
      : event_based_actor{config}, handle_{std::move(handle)} {}

  caf::behavior make_behavior() override {
    return {[this](const envelope& message) { contain_faults([&] { handle_(message.get()); }); }};
  }

  void post(envelope message, caf::execution_unit& unit) {
    enqueue(caf::make_mailbox_element(nullptr, caf::make_message_id(), {}, std::move(message)),
            &unit);
  }

  void retain() { caf::intrusive_ptr_add_ref(ctrl()); }
  void release() { caf::intrusive_ptr_release(ctrl()); }

private:
  envelope_handler handle_;
};

/// The caller owns one reference.
template <class Body, class... Args>
Body* spawn(Args&&... arguments) {
  const auto handle =
      the_system().spawn<Body, caf::lazy_init + caf::hidden>(std::forward<Args>(arguments)...);
  // Spawning leaves a logger on this thread, which would then slow every message.
  caf::logger::set_current_actor_system(nullptr);
  auto* body = static_cast<Body*>(caf::actor_cast<caf::abstract_actor*>(handle));
  body->retain();
  return body;
}

/// Runs an actor at once, on the calling thread.
class this_thread final : public caf::execution_unit {
public:
  static this_thread& unit() {
    static auto* const only = new this_thread;
    return *only;
  }

  void exec_later(caf::resumable* job) override {
    // An actor with a backlog goes to CAF's thread, or it could keep this one for seconds.
    if (job->resume(this, messages_at_once) == caf::resumable::resume_later)
      system().scheduler().enqueue(job);
    else
      intrusive_ptr_release(job);
  }

private:
  this_thread() : execution_unit{&the_system()} {}
};

} // namespace

void log_handler_fault(const std::exception& fault) noexcept {
  spdlog::error("an actor dropped a message: {}", fault.what());
}

class inline_mailbox::body final : public message_actor {
public:
  using message_actor::message_actor;
};

inline_mailbox::inline_mailbox(envelope_handler handle) : body_{spawn<body>(std::move(handle))} {}

inline_mailbox::~inline_mailbox() {
  body_->release();
}

// CAF calls an idle actor's mailbox "blocked", and whoever unblocks it must run the actor.
bool inline_mailbox::try_enter() const noexcept {
  auto& box = body_->mailbox();
  // Handlers are so short that waiting one out is cheaper than writing a message.
  return spin_until([&] { return box.blocked() && box.try_unblock(); }, 2us);
}

void inline_mailbox::leave() const noexcept {
  if (body_->mailbox().try_block())
    return;
  body_->retain();
  this_thread::unit().exec_later(body_);
}

void inline_mailbox::post(envelope message) const {
  body_->post(std::move(message), this_thread::unit());
}

/// It is its own execution unit, so that CAF schedules it nowhere but at home.
class pinned_mailbox::body final : public message_actor, public caf::execution_unit {
public:
  body(caf::actor_config& config, envelope_handler handle, std::function<void()> notify)
      : message_actor{config, std::move(handle)}, execution_unit{&the_system()}, notify_{std::move(
                                                                                     notify)} {}

  void exec_later(caf::resumable* /*self*/) override { notify_(); }

  void run() {
    if (resume(this, messages_at_once) == resume_later)
      notify_();
    else
      release();
  }

private:
  std::function<void()> notify_;
};

pinned_mailbox::pinned_mailbox(envelope_handler handle, std::function<void()> notify)
    : body_{spawn<body>(std::move(handle), std::move(notify))} {}

pinned_mailbox::~pinned_mailbox() {
  body_->release();
}

void pinned_mailbox::post(envelope message) const {
  body_->post(std::move(message), *body_);
}

void pinned_mailbox::run() const {
  body_->run();
}

void pinned_mailbox::quit() const {
  body_->quit();
}

} // namespace troupe
