// A link's life, and the frames that are not calls.

#include "actors/renewal/link.hpp"

#include <spdlog/spdlog.h>

namespace troupe::renewal {

link::link(shared::registry& entries, descriptor socket, bool is_successor, note_handler on_note)
    : entries_{entries}, socket_{std::move(socket)},
      is_successor_{is_successor}, on_note_{std::move(on_note)} {}

void link::open(reply<bool> greeted) {
  greeted_ = std::move(greeted);
  twins_.begin(is_successor_);
  send_frame(frame::hello, protocol_version, entries_.server());
  collect_later();
}

void link::pump() {
  try {
    if (socket_ && !socket_->receive([this](std::string_view bytes) { take_frame(bytes); }))
      close("it has ended");
  } catch (const bad_message& fault) {
    spdlog::error("a message from another server is refused: {}", fault.what());
    close(fault.what());
  }
  send_answers();
  if (!socket_)
    return;
  socket_->flush();
  if (socket_->is_flushed())
    twins_.start_moves();
}

void link::take_frame(std::string_view bytes) {
  reader in{bytes, twins_};
  const auto kind = in.take<frame>();
  reader::require((kind == frame::hello) != other_.has_value(), "it is out of order");
  switch (kind) {
  case frame::hello:
    return take_hello(in);
  case frame::call:
    take_call(in);
    break;
  case frame::answer:
    take_answer(in);
    break;
  case frame::withdraw:
    if (const auto call = incoming_.find(in.take<std::uint64_t>());
        call != incoming_.end() && call->second->withdraw)
      std::exchange(call->second->withdraw, nullptr)();
    break;
  case frame::release:
    twins_.take_release(in);
    break;
  case frame::take_over:
    twins_.set_giving(false);
    break;
  case frame::ping:
    send_frame(frame::pong);
    break;
  case frame::pong:
    reader::require(!pings_.empty(), "it answers no ping");
    pings_.front()(twins_.has_moves() || !incoming_.empty());
    pings_.pop_front();
    break;
  case frame::note:
    on_note_(in.take<std::string>());
    break;
  case frame::broadcast:
    on_broadcast(in.take<std::string>());
    break;
  }
  reader::require(in.is_spent(), "it is too long");
}

void link::take_hello(reader& in) {
  if (const auto version = in.take<std::uint32_t>(); version != protocol_version)
    throw bad_message{
        fmt::format("it speaks version {} of the handover, and this one version {}, so "
                    "the change takes a restart",
                    version, protocol_version)};
  other_ = in.take<shared::server_number>();
  greeted_(true);
}

void link::take_answer(reader& in) {
  const auto call = take_outgoing(in.take<std::uint64_t>());
  if (auto failure = in.take<std::string>(); !failure.empty())
    return call->fail(std::move(failure));
  try {
    call->settle(in);
  } catch (const bad_message&) {
    call->fail(lost_peer);
    throw;
  }
}

std::unique_ptr<outgoing_call> link::take_outgoing(std::uint64_t number) {
  auto found = outgoing_.extract(number);
  reader::require(!found.empty(), "it is about no call");
  outgoing_by_ticket_.erase({found.mapped()->target.get(), found.mapped()->ticket});
  return std::move(found.mapped());
}

void link::send_withdrawal(const target_ptr& target, const void* ticket) {
  if (const auto call = outgoing_by_ticket_.find({target.get(), ticket});
      call != outgoing_by_ticket_.end())
    send_frame(frame::withdraw, call->second);
}

void link::send_answers() {
  while (!answered_.empty())
    for (const auto number : std::exchange(answered_, {})) {
      const auto call = std::move(incoming_.extract(number).mapped());
      incoming_by_ticket_.erase(call->ticket());
      if (!socket_) {
        call->undo();
        continue;
      }
      writer out{twins_};
      call->write_answer(out(frame::answer, number));
      socket_->send(out.bytes());
    }
}

void link::collect_later() {
  collecting_.set(deadline_after(250ms), [this] {
    twins_.collect([this](const writer& release) { socket_->send(release.bytes()); });
    collect_later();
  });
}

void link::hand_over() {
  if (!socket_)
    return;
  send_frame(frame::take_over);
  twins_.set_giving(true);
}

void link::send_note(const std::string& text) {
  if (socket_)
    send_frame(frame::note, text);
}

void link::send_broadcast(const std::string& packed) {
  if (socket_)
    send_frame(frame::broadcast, packed);
}

void link::ping(reply<bool> is_busy) {
  if (!socket_)
    return;
  pings_.push_back(std::move(is_busy));
  send_frame(frame::ping);
}

void link::close(const std::string& why) {
  if (const auto incomplete = disconnect(why); incomplete > 0 && other_)
    spdlog::error("another server ended before it had handed over {} Shared objects", incomplete);
}

std::size_t link::disconnect(const std::string& why) {
  if (!socket_)
    return 0;
  socket_.reset();
  collecting_.cancel();
  greeted_.fail(why);
  pings_.clear();
  outgoing_by_ticket_.clear();
  for (const auto& [number, call] : std::exchange(outgoing_, {}))
    call->fail(lost_peer);
  for (const auto& [number, call] : incoming_)
    if (call->withdraw)
      std::exchange(call->withdraw, nullptr)();

  // Servers that are older still reached this one through that one.
  const auto ended =
      other_ ? shared::abandon{is_successor_ ? 0 : *other_, *other_} : shared::abandon{1, 0};
  if (is_successor_)
    twins_.set_giving(false);
  return twins_.close(ended);
}

} // namespace troupe::renewal
