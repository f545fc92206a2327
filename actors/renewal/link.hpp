/// The connection between a server and its successor. Each entry that both know is at one end: the
/// older one until `hand_over`, and then the newer. The other end's messages cross as calls.
/// Thread: `forward` on any; the rest on the links'.
/// Lifetime: shared with the entries that point at it, which may outlive its `close`.
#pragma once

#include "actors/renewal/calls.hpp"
#include "actors/renewal/frame_socket.hpp"

#include <deque>
#include <map>

namespace troupe::renewal {

class link final : public other_server {
public:
  using note_handler = std::function<void(std::string)>;

  link(shared::registry& entries, descriptor socket, bool is_successor, note_handler on_note);

  /// `greeted` is answered once the other end has said hello, or fails.
  void open(reply<bool> greeted);

  /// Does what is due. The loop has to be run between two calls.
  void pump();
  [[nodiscard]] bool has_answers() const noexcept { return !answered_.empty(); }

  /// Closes it, since this server is ending.
  void leave() { std::ignore = disconnect("this server is ending"); }

  [[nodiscard]] bool is_closed() const noexcept { return !socket_; }
  [[nodiscard]] bool has_ended() const noexcept { return is_closed() && incoming_.empty(); }

  /// Whether this server depends on the other, and not the other on it.
  [[nodiscard]] bool is_giving() const noexcept { return twins_.is_giving(); }

  void hand_over();
  void send_note(const std::string& text);
  void send_broadcast(const std::string& packed);

  note_handler on_broadcast = [](const std::string& /*packed*/) {};

  /// Answered once the other end has read all that was sent before: true if entries are still
  /// moving, or its calls are under way.
  void ping(reply<bool> is_busy);

  void forward(shared::entry_id target, channel::message&& what) override;
  void forward(shared::entry_id target, map::message&& what) override;
  void forward(shared::entry_id target, cell::message&& what) override;
  void forward(shared::entry_id target, fiber_lock::message&& what) override;
  void forward(shared::entry_id target, names::message&& what) override;

private:
  // link_calls.cpp
  template <class Owner>
  void post(shared::entry_id target, typename Owner::message&& what);
  template <class Owner, class Message>
  void send(shared::entry_id target, std::size_t index, Message& what);
  template <class Owner, class Message>
  void deliver(const target_ptr& target, Message& what);
  template <class Owner, class Message>
  void accept(call_head head, const target_ptr& target, Message& what);
  template <class Owner, class Question, class T>
  void attach_reply(call_head head, const target_ptr& target, Question& what, reply<T>& respond);
  template <class T>
  call_head number_call(const target_ptr& target, reply<T>& respond);
  void take_call(reader& in);

  // link.cpp
  void close(const std::string& why);
  /// Returns how many entries had yet to arrive.
  [[nodiscard]] std::size_t disconnect(const std::string& why);
  void take_frame(std::string_view bytes);
  void take_hello(reader& in);
  void take_answer(reader& in);
  void send_frame(const auto&... contents) { socket_->send(writer{twins_}(contents...).bytes()); }
  void send_withdrawal(const target_ptr& target, const void* ticket);
  void send_answers();
  void collect_later();
  std::unique_ptr<outgoing_call> take_outgoing(std::uint64_t number);

  static constexpr auto lost_peer = "the server that had this Shared object has ended";

  shared::registry& entries_;
  std::shared_ptr<loop> home_ = loop::current();
  std::optional<frame_socket> socket_;
  bool is_successor_;
  note_handler on_note_;
  twins twins_{entries_, *this};
  std::optional<shared::server_number> other_;
  reply<bool> greeted_;
  std::deque<reply<bool>> pings_;
  timer collecting_{*home_};

  std::uint64_t last_call_ = 0;
  std::unordered_map<std::uint64_t, std::unique_ptr<outgoing_call>> outgoing_;
  std::map<std::pair<const shared::entry*, const void*>, std::uint64_t> outgoing_by_ticket_;
  std::unordered_map<std::uint64_t, std::unique_ptr<incoming_call>> incoming_;
  std::unordered_map<const void*, std::uint64_t> incoming_by_ticket_;
  std::vector<std::uint64_t> answered_;
};

} // namespace troupe::renewal
