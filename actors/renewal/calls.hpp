/// The questions that have crossed a link, and are not yet answered.
/// Thread: the links'.
#pragma once

#include "actors/renewal/twins.hpp"

#include <functional>

namespace troupe::renewal {

/// A message that is answered.
template <class Message>
concept is_question = requires(Message& what) {
  what.respond.ticket();
};

/// The message that takes a question back, if it is one that may wait.
template <class Owner, class Question>
std::optional<typename Owner::message> withdrawal_of(const Question& asked) {
  const shared::withdrawal which{asked.respond.ticket()};
  if constexpr (std::is_same_v<Question, names::claim>)
    return names::give_up{asked.key, which};
  else if constexpr (requires { asked.wait; })
    return which;
  else
    return std::nullopt;
}

/// One of this server's, which the other is to answer.
class outgoing_call {
public:
  outgoing_call(target_ptr asked, const void* asker) noexcept
      : target{std::move(asked)}, ticket{asker} {}
  outgoing_call(const outgoing_call&) = delete;
  outgoing_call& operator=(const outgoing_call&) = delete;
  virtual ~outgoing_call() = default;

  virtual void settle(reader& in) = 0;
  virtual void fail(std::string why) = 0;

  target_ptr target;
  const void* ticket;
};

template <class T>
class outgoing_call_for final : public outgoing_call {
public:
  outgoing_call_for(target_ptr asked, reply<T>&& given) noexcept
      : outgoing_call{std::move(asked), given.ticket()}, respond{std::move(given)} {}

  void settle(reader& in) override { respond(in.take<T>()); }
  void fail(std::string why) override { respond.fail(std::move(why)); }

  reply<T> respond;
};

/// One of the other server's, which an actor here is to answer.
class incoming_call : public listener {
public:
  /// Its number joins `answered` once it has its answer.
  incoming_call(target_ptr asked, std::uint64_t number,
                std::vector<std::uint64_t>& answered) noexcept
      : target{std::move(asked)}, number_{number}, answered_{answered} {}
  incoming_call(const incoming_call&) = delete;
  incoming_call& operator=(const incoming_call&) = delete;
  virtual ~incoming_call() = default;

  void wake() noexcept final { answered_.push_back(number_); }

  [[nodiscard]] virtual const void* ticket() const noexcept = 0;
  virtual void write_answer(writer& out) = 0;

  /// In place of `write_answer`, when the asker has gone.
  virtual void undo() = 0;

  target_ptr target;
  /// Empty for a question that never waits.
  std::function<void()> withdraw;

private:
  std::uint64_t number_;
  std::vector<std::uint64_t>& answered_;
};

template <class T>
class incoming_call_for final : public incoming_call {
public:
  using incoming_call::incoming_call;

  [[nodiscard]] const void* ticket() const noexcept override { return pending.ticket(); }

  void write_answer(writer& out) override {
    out(pending.failure());
    if (pending.failure().empty())
      out(pending.get());
  }

  void undo() override {
    if constexpr (std::is_same_v<T, channel::received>)
      static_cast<channel&>(*target).deliver(channel::put_back{std::move(pending.get().items)});
  }

  answer<T> pending;
};

} // namespace troupe::renewal
