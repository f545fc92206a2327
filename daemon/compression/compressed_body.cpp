#include "daemon/compression/compressed_body.hpp"

#include "daemon/compression/content_coding.hpp"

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

std::unique_ptr<compressed_body> compress(std::span<const std::string> offered,
                                          const http_request& request, response_head& head,
                                          payload& body) {
  const auto size = body.size();
  const auto coding = negotiate_coding(offered, request, head, size);
  if (coding.empty())
    return nullptr;
  if (size <= compressed_body::slice_bytes) {
    compressed_body whole{coding, std::move(body)};
    auto packed = whole.next();
    if (packed && packed->size() < size) {
      declare_coding(head, coding);
      body = std::move(*packed);
    } else {
      body = whole.take_original();
    }
    return nullptr;
  }

  // The length is not known ahead, and HTTP/1.0 has no chunks to do without it.
  if (request.version == 10 || !compressed_body::has_room())
    return nullptr;
  declare_coding(head, coding);
  return std::make_unique<compressed_body>(coding, std::move(body));
}

} // namespace troupe
