#include "daemon/compression/compressed_body.hpp"

#include <algorithm>

namespace troupe {

namespace {

constexpr std::size_t most_per_thread = 64;

std::size_t& under_way() noexcept {
  thread_local std::size_t count = 0;
  return count;
}

} // namespace

bool compressed_body::has_room() noexcept {
  return under_way() < most_per_thread;
}

compressed_body::compressed_body(std::string_view coding, payload original)
    : encoder_{make_encoder(coding)}, original_{std::move(original)} {
  ++under_way();
}

compressed_body::~compressed_body() {
  --under_way();
}

std::optional<payload> compressed_body::next() {
  std::string input(std::min(slice_bytes, original_.size() - used_), '\0');
  if (!original_.read(used_, input))
    return std::nullopt;
  used_ += input.size();

  std::string output;
  payload slice;
  if (!encoder_->encode(input, finished(), output) || !slice.bytes.append(output))
    return std::nullopt;
  return slice;
}

} // namespace troupe
