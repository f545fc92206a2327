/// PHP's hold on a WebSocket. Its end, or its thread's fault, ends that.
/// Thread: its PHP thread.
#pragma once

#include "actors/core/on_fault.hpp"
#include "actors/sockets/web_socket.hpp"

#include <memory>

namespace troupe::php {

class held_socket final : fault_cleanup {
public:
  explicit held_socket(std::shared_ptr<web_socket> opened) noexcept : socket_{std::move(opened)} {}
  held_socket(const held_socket&) = delete;
  held_socket& operator=(const held_socket&) = delete;
  ~held_socket() { socket_->tell(web_socket::release{}); }

  void close(std::uint16_t code) const { socket_->tell(web_socket::closing{code}); }

private:
  void run() override { close(close_code::internal_error); }

  std::shared_ptr<web_socket> socket_;
};

} // namespace troupe::php
