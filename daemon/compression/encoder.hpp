/// gzip, Brotli and zstd behind one interface, at levels quick enough for an I/O thread and with
/// small windows.
/// Thread: one at a time.
#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace troupe {

class encoder {
public:
  encoder() = default;
  encoder(const encoder&) = delete;
  encoder& operator=(const encoder&) = delete;
  virtual ~encoder() = default;

  /// Takes all of `input`, and appends whatever is ready to `output`. False means no memory.
  [[nodiscard]] virtual bool encode(std::string_view input, bool last, std::string& output) = 0;
};

/// `coding` is `br`, `zstd` or `gzip`.
[[nodiscard]] std::unique_ptr<encoder> make_encoder(std::string_view coding);

} // namespace troupe
