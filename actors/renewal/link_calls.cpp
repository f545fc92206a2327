// An actor's messages, on their way to its twin and from it.

#include "actors/renewal/link.hpp"

namespace troupe::renewal {
namespace {

bool is_last_part(const auto& arrival) noexcept {
  if constexpr (requires { arrival.is_last; })
    return arrival.is_last;
  else
    return true;
}

} // namespace

template <class Owner>
void link::post(shared::entry_id target, typename Owner::message&& what) {
  home_->post([this, kept = shared_from_this(), target, what = std::move(what)]() mutable {
    std::visit([&](auto& each) { send<Owner>(target, what.index(), each); }, what);
  });
}

template <class Owner, class Message>
void link::send(shared::entry_id target, std::size_t index, Message& what) {
  constexpr bool is_arrival = std::is_same_v<Message, typename Owner::arrive>;
  auto* const known = twins_.find(target);
  if (!known) {
    const auto here = entries_.find(target);
    if (!is_arrival && !is_giving() && (target == 0 || (here && !here->is_away())))
      deliver<Owner>(here, what);
    else if constexpr (is_question<Message>)
      what.respond.fail(lost_peer);
  } else if (!is_arrival && !known->is_there) {
    // The contents have come meanwhile.
    deliver<Owner>(known->subject, what);
  } else if constexpr (std::is_same_v<Message, shared::withdrawal>) {
    send_withdrawal(known->subject, what.ticket);
  } else if constexpr (std::is_same_v<Message, names::give_up>) {
    send_withdrawal(known->subject, what.which.ticket);
  } else if constexpr (has_fields<Message>) {
    call_head head;
    if constexpr (is_question<Message>)
      head = number_call(known->subject, what.respond);
    send_frame(frame::call, head, known->subject, static_cast<std::uint8_t>(index), what);
    if constexpr (is_arrival)
      twins_.note_sent_part(*known, is_last_part(what));
  }
}

// A question that came from the other end goes back as its own, so that it outlives this server.
template <class T>
call_head link::number_call(const target_ptr& target, reply<T>& respond) {
  if (!respond.ticket())
    return {};
  if (const auto theirs = incoming_by_ticket_.extract(respond.ticket())) {
    incoming_.erase(theirs.mapped());
    return {theirs.mapped(), true};
  }
  outgoing_by_ticket_[{target.get(), respond.ticket()}] = ++last_call_;
  outgoing_[last_call_] = std::make_unique<outgoing_call_for<T>>(target, std::move(respond));
  return {last_call_};
}

// While a question was on its way, its withdrawal may have come to the entry, and found nothing.
template <class Owner, class Message>
void link::deliver(const target_ptr& target, Message& what) {
  if constexpr (is_question<Message>) {
    const auto slot = what.respond.slot();
    auto withdrawal = withdrawal_of<Owner>(what);
    twins_.deliver<Owner>(target, std::move(what));
    if (withdrawal && slot && slot->is_given_up)
      twins_.deliver<Owner>(target, std::move(*withdrawal));
  } else {
    twins_.deliver<Owner>(target, std::move(what));
  }
}

void link::take_call(reader& in) {
  const auto head = in.take<call_head>();
  const auto target = in.take<target_ptr>();
  reader::require(is_movable(target), "it is for an entry that takes none");
  with_owner(target, [&]<class Owner>(std::type_identity<Owner>) {
    with_alternative<typename Owner::message>(
        in.take<std::uint8_t>(), [&]<class Message>(Message&& what) {
          if constexpr (has_fields<Message>) {
            in(what);
            accept<Owner>(head, target, what);
          } else {
            throw bad_message{"it is of a kind that does not cross"};
          }
        });
  });
}

template <class Owner, class Message>
void link::accept(call_head head, const target_ptr& target, Message& what) {
  if constexpr (std::is_same_v<Message, typename Owner::arrive>) {
    auto& known = *twins_.find(target ? target->id() : 0);
    reader::require(known.is_there, "it brings an entry that is here already");
    twins_.note_received_part(known, is_last_part(what));
  } else if constexpr (is_question<Message>) {
    if (head.number != 0)
      attach_reply<Owner>(head, target, what, what.respond);
  }
  deliver<Owner>(target, what);
}

template <class Owner, class Question, class T>
void link::attach_reply(call_head head, const target_ptr& target, Question& what,
                        reply<T>& respond) {
  if (head.is_returned) {
    const auto call = take_outgoing(head.number);
    auto* const own = dynamic_cast<outgoing_call_for<T>*>(call.get());
    reader::require(own != nullptr, "it returns another call");
    respond = std::move(own->respond);
    return;
  }

  reader::require(!incoming_.contains(head.number), "it repeats a call");
  auto call = std::make_unique<incoming_call_for<T>>(target, head.number, answered_);
  respond = call->pending.ask();
  call->pending.watch(*call);
  if (auto withdrawal = withdrawal_of<Owner>(what))
    call->withdraw = [this, &waiting = *call,
                      kept = std::make_shared<typename Owner::message>(std::move(*withdrawal))] {
      std::ignore = waiting.pending.give_up();
      twins_.deliver<Owner>(waiting.target, std::move(*kept));
    };
  incoming_by_ticket_[respond.ticket()] = head.number;
  incoming_[head.number] = std::move(call);
}

void link::forward(shared::entry_id target, channel::message&& what) {
  post<channel>(target, std::move(what));
}

void link::forward(shared::entry_id target, map::message&& what) {
  post<map>(target, std::move(what));
}

void link::forward(shared::entry_id target, cell::message&& what) {
  post<cell>(target, std::move(what));
}

void link::forward(shared::entry_id target, fiber_lock::message&& what) {
  post<fiber_lock>(target, std::move(what));
}

void link::forward(shared::entry_id target, names::message&& what) {
  post<names>(target, std::move(what));
}

} // namespace troupe::renewal
