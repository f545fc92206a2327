#include "daemon/net/watched_socket.hpp"

#include <doctest/doctest.h>
#include <sys/socket.h>

#include <array>
#include <string>

namespace troupe {
namespace {

struct sockets {
  sockets() {
    std::array<int, 2> ends{};
    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0);
    ours = std::make_unique<watched_socket>(set, descriptor{ends[0]});
    theirs = descriptor{ends[1]};
  }

  void wait_for(socket_event event, const std::string& name) {
    ours->async_wait(event, [this, name](boost::system::error_code error) {
      heard += error ? "aborted " : name + ' ';
    });
  }

  void send_byte() const { REQUIRE(write(theirs.get(), "x", 1) == 1); }

  /// It would never return if the loop were woken again and again.
  std::string settle() {
    loop.restart();
    loop.poll();
    return std::exchange(heard, {});
  }

  boost::asio::io_context loop;
  socket_set set{loop.get_executor()};
  std::unique_ptr<watched_socket> ours;
  descriptor theirs;
  std::string heard;
};

TEST_CASE_FIXTURE(sockets, "input that is left unread ends the next wait too") {
  wait_for(socket_event::input, "input");
  CHECK(settle() == "");
  send_byte();
  CHECK(settle() == "input ");
  wait_for(socket_event::input, "input");
  CHECK(settle() == "input ");
}

TEST_CASE_FIXTURE(sockets, "every wait for an event ends, in order") {
  wait_for(socket_event::input, "input");
  wait_for(socket_event::room, "first");
  wait_for(socket_event::room, "second");
  CHECK(settle() == "first second ");
  send_byte();
  CHECK(settle() == "input ");
}

TEST_CASE_FIXTURE(sockets, "input that nobody waits for leaves the loop at rest") {
  send_byte();
  wait_for(socket_event::input, "input");
  wait_for(socket_event::failure, "failure");
  CHECK(settle() == "input ");
  theirs = {};
  CHECK(settle() == "failure ");
}

TEST_CASE_FIXTURE(sockets, "closing a socket aborts its waits, and lets the loop end") {
  wait_for(socket_event::input, "input");
  ours->close();
  wait_for(socket_event::room, "room");
  CHECK(heard == "");
  loop.run();
  CHECK(heard == "aborted aborted ");
}

TEST_CASE_FIXTURE(sockets, "a handler may destroy its socket") {
  ours->async_wait(socket_event::room, [this](boost::system::error_code) { ours.reset(); });
  wait_for(socket_event::room, "room");
  loop.run();
  CHECK(heard == "aborted ");
}

} // namespace
} // namespace troupe
