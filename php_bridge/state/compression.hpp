/// A request's share of zlib's output compression, which remembers what the client accepts.
/// The extension does not publish the layout of its globals, so they are swapped whole.
/// Thread: its PHP thread, as a part of `private_state`.
#pragma once

#include <array>
#include <cstddef>

namespace troupe::php {

class compression {
public:
  /// Call it when the engine has started. Throws `std::runtime_error` if zlib does not fit.
  static void install();

  void swap() noexcept;

  /// Changes the engine's live globals: they get the worker script's settings.
  void inherit() const noexcept;

  /// Obeys `zlib.output_compression`. Call it once the request has its headers and output.
  static void start();
  static void release();

private:
  static constexpr std::size_t capacity = 64;

  std::array<std::byte, capacity> held_{};
};

} // namespace troupe::php
