// websocket_load PORT echo|broadcast CLIENTS IN_FLIGHT SECONDS
//
// Sends numbered messages to a server on loopback, and checks every byte that comes back. The
// server greets each client once it is ready for it. For `broadcast` the first client sends, and a
// message is in flight until all have it. It prints its figures as JSON.

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <iostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace {

using namespace std::literals;
using std::chrono::steady_clock;

constexpr std::size_t message_bytes = 64;
constexpr auto patience = 10s;
constexpr char whole_text = '\x81';
constexpr auto greeting = "\x81\x05ready"sv;

template <class Result>
Result checked(Result result, const char* call) {
  if (result < 0)
    throw std::system_error{errno, std::generic_category(), call};
  return result;
}

/// As a server sends it.
std::string frame_of(std::uint64_t number) {
  auto frame = std::string{whole_text, char{message_bytes}} + std::to_string(number);
  frame.resize(2 + message_bytes, '.');
  return frame;
}

std::string masked(std::string frame) {
  constexpr auto mask = "\x12\x34\x56\x78"sv;
  frame[1] |= '\x80';
  for (std::size_t at = 0; at < message_bytes; ++at)
    frame[2 + at] = static_cast<char>(frame[2 + at] ^ mask[at % mask.size()]);
  return frame.insert(2, mask);
}

/// Its socket blocks for no longer than `patience`, and closes with the process.
class client {
public:
  client(std::uint16_t port, std::string_view path)
      : socket_{checked(::socket(AF_INET, SOCK_STREAM, 0), "socket")} {
    const int on = 1;
    const timeval limit{patience.count(), 0};
    checked(setsockopt(socket_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      checked(setsockopt(socket_, SOL_SOCKET, option, &limit, sizeof limit), "setsockopt");
    const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
    checked(connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "connect");
    shake_hands(path);
  }

  [[nodiscard]] int socket() const noexcept { return socket_; }

  void write(std::string_view bytes) const {
    while (!bytes.empty())
      bytes.remove_prefix(checked(send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL), "send"));
  }

  void read() {
    static std::array<char, 65'536> buffer;
    const auto size = checked(recv(socket_, buffer.data(), buffer.size(), 0), "recv");
    if (size == 0)
      throw std::runtime_error{"the server closed a connection"};
    input_.append(buffer.data(), size);
  }

  /// False if that frame has not all come.
  bool take(std::string_view frame) {
    const auto given = std::string_view{input_}.substr(taken_, frame.size());
    if (!frame.starts_with(given))
      throw std::runtime_error{"expected " + std::string{frame} + ", got " + std::string{given}};
    if (given.size() < frame.size()) {
      input_.erase(0, std::exchange(taken_, 0));
      return false;
    }
    taken_ += frame.size();
    return true;
  }

  std::uint64_t sent = 0;
  std::uint64_t received = 0;

private:
  void shake_hands(std::string_view path) {
    write("GET /" + std::string{path} +
          " HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n"
          "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAECAwQFBgcICQoLDA0ODw==\r\n\r\n");
    constexpr auto end_of_head = "\r\n\r\n"sv;
    while (input_.find(end_of_head) == std::string::npos)
      read();
    if (!input_.starts_with("HTTP/1.1 101 "))
      throw std::runtime_error{"expected 101, got " + input_};
    taken_ = input_.find(end_of_head) + end_of_head.size();
    while (!take(greeting))
      read();
  }

  int socket_;
  std::string input_;
  std::size_t taken_ = 0;
};

class load {
public:
  load(std::uint16_t port, std::string_view kind, std::size_t clients, std::size_t in_flight)
      : is_broadcast_{kind == "broadcast"}, in_flight_{in_flight} {
    // A client that missed a whole round of numbers would still be short of messages at the end.
    for (std::size_t number = 0; number < numbers; ++number) {
      expected_.push_back(frame_of(number));
      to_send_.push_back(masked(expected_.back()));
    }
    clients_.reserve(clients);
    while (clients_.size() < clients) {
      auto& added = clients_.emplace_back(port, kind);
      epoll_event wanted{EPOLLIN, {.ptr = &added}};
      checked(epoll_ctl(poller_, EPOLL_CTL_ADD, added.socket(), &wanted), "epoll_ctl");
    }
  }

  /// Sends until `end`, and waits for the rest. Gives the number of messages received.
  std::uint64_t run(steady_clock::time_point end) {
    for (auto& each : clients_)
      send_more(each);
    std::array<epoll_event, 1024> events{};
    while (received_ < owed_) {
      const auto ready =
          checked(epoll_wait(poller_, events.data(), events.size(), patience / 1ms), "epoll_wait");
      if (ready == 0)
        throw std::runtime_error{std::to_string(owed_ - received_) + " messages never came"};
      is_sending_ = steady_clock::now() < end;
      for (int at = 0; at < ready; ++at)
        receive(*static_cast<client*>(events.at(at).data.ptr));
    }
    return received_;
  }

  static constexpr std::size_t numbers = 1024;

private:
  void receive(client& from) {
    from.read();
    for (; from.take(expected_[from.received % numbers]); ++from.received, ++received_)
      if (is_broadcast_ && ++arrivals_.at(from.received % numbers) == clients_.size()) {
        arrivals_.at(from.received % numbers) = 0;
        ++heard_by_all_;
      }
    send_more(from);
  }

  void send_more(client& latest) {
    auto& sender = is_broadcast_ ? clients_.front() : latest;
    const auto answered = is_broadcast_ ? heard_by_all_ : sender.received;
    output_.clear();
    for (; is_sending_ && sender.sent < answered + in_flight_; ++sender.sent) {
      output_ += to_send_[sender.sent % numbers];
      owed_ += is_broadcast_ ? clients_.size() : 1;
    }
    sender.write(output_);
  }

  const bool is_broadcast_;
  const std::size_t in_flight_;
  const int poller_ = checked(epoll_create1(0), "epoll_create1");
  std::vector<client> clients_;
  std::vector<std::string> expected_;
  std::vector<std::string> to_send_;
  std::string output_;
  std::array<std::size_t, numbers> arrivals_{};
  std::uint64_t heard_by_all_ = 0;
  std::uint64_t owed_ = 0;
  std::uint64_t received_ = 0;
  bool is_sending_ = true;
};

} // namespace

int main(int count, char** words) try {
  const std::vector<std::string> given{words + 1, words + count};
  if (given.size() != 5 || std::stoul(given[2]) == 0 || std::stoul(given[3]) > load::numbers)
    throw std::runtime_error{"usage: websocket_load PORT echo|broadcast CLIENTS IN_FLIGHT SECONDS"};
  load all{static_cast<std::uint16_t>(std::stoul(given[0])), given[1], std::stoul(given[2]),
           std::stoul(given[3])};
  const auto start = steady_clock::now();
  const auto cpu = std::clock();
  const auto messages = all.run(start + std::chrono::seconds{std::stol(given[4])});
  std::cout << R"({"messages": )" << messages << R"(, "microseconds": )"
            << (steady_clock::now() - start) / 1us << R"(, "cpu_microseconds": )"
            << (std::clock() - cpu) * 1'000'000 / CLOCKS_PER_SEC << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
