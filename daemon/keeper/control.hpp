/// What the keeper, its servers and `troupe reload` say to each other, over `SOCK_SEQPACKET`. A
/// message is a verb and more words, each ended by a zero byte, and perhaps a descriptor. The two
/// sides of an upgrade differ, so each ignores the verbs and the extra words that it does not know.
#pragma once

#include "actors/core/descriptor.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::control {

/// Where a server finds its socket.
inline constexpr int server_socket = 3;

namespace to_keeper {
/// The log's level and format, and `php.drain_timeout` in ms.
inline constexpr auto configured = "configured";
/// A use and an address. It is answered with `listener`, and never twice with the same.
inline constexpr auto listen = "listen";
/// The workers have booted. Its `keeper_state::version`.
inline constexpr auto ready = "ready";
/// In place of `ready`: why not.
inline constexpr auto failed = "failed";
/// A thread has been parked.
inline constexpr auto fault = "fault";
/// Answers `probe`: whether its I/O threads run, whether its PHP threads do, and why it is
/// unhealthy.
inline constexpr auto status = "status";
/// Also from `troupe reload`, which is answered with `outcome`.
inline constexpr auto reload = "reload";
/// After `retire`: it accepts no more, and its successor has its counts.
inline constexpr auto released = "released";
/// Then: the Shared entries have moved.
inline constexpr auto retired = "retired";
/// Last: it runs no PHP and relays for nobody, and only finishes its downloads.
inline constexpr auto sending = "sending";
} // namespace to_keeper

namespace to_server {
/// It may come before `start`: a file to read in place of the settings file.
inline constexpr auto settings = "settings";
/// The server's number, and any socket to its predecessor.
inline constexpr auto start = "start";
/// Any socket, or else any reason why there is none.
inline constexpr auto listener = "listener";
/// The keeper's start in Unix milliseconds, and its reloads, failed reloads and lost servers.
inline constexpr auto counts = "counts";
inline constexpr auto serve = "serve";
/// No predecessor serves the internal listener any more, or watches files.
inline constexpr auto released = "released";
inline constexpr auto probe = "probe";
/// A socket to one that is booting.
inline constexpr auto successor = "successor";
inline constexpr auto successor_failed = "successor_failed";
/// The successor serves. Whether requests may outlast `php.drain_timeout`.
inline constexpr auto retire = "retire";
/// After `retire`: from now on `php.drain_timeout` holds for everything.
inline constexpr auto hurry = "hurry";
/// The name of the signal.
inline constexpr auto stop = "stop";
} // namespace to_server

/// From a server to the one that is to replace it.
namespace to_successor {
/// A site's name, whether it is healthy, and a socket for its Shared entries.
inline constexpr auto site = "site";
inline constexpr auto no_more_sites = "no_more_sites";
} // namespace to_successor

/// Why the reload failed, or nothing.
inline constexpr auto outcome = "outcome";

struct message {
  /// Empty once the other side has gone.
  std::string verb{};
  std::vector<std::string> words{};
  descriptor file{};

  /// Empty, or 0, if it is missing.
  [[nodiscard]] std::string text(std::size_t index) const;
  [[nodiscard]] std::int64_t number(std::size_t index) const;
};

/// Never waits. What a hung or ended peer cannot take is dropped.
void send(int socket, std::string_view verb, const std::vector<std::string>& words = {},
          int file = -1);

[[nodiscard]] message receive(int socket);

/// Nothing if none has come.
[[nodiscard]] std::optional<message> receive_now(int socket);

} // namespace troupe::control
