#include "daemon/compression/encoder.hpp"

#define ZLIB_CONST
#include <brotli/encode.h>
#include <zlib.h>
#include <zstd.h>

#include <array>

namespace troupe {

namespace {

constexpr int level = 4;
constexpr int window_bits = 18;
using scratch = std::array<char, std::size_t{16} << 10U>;

// NOLINTBEGIN(cppcoreguidelines-pro-type-reinterpret-cast): the libraries' bytes are unsigned.
class gzip_encoder final : public encoder {
public:
  gzip_encoder() {
    constexpr int gzip_wrapper = 16;
    constexpr int memory_level = 8;
    // If this fails, so does `deflate`.
    deflateInit2(&stream_, level, Z_DEFLATED, MAX_WBITS + gzip_wrapper, memory_level,
                 Z_DEFAULT_STRATEGY);
  }
  ~gzip_encoder() override { deflateEnd(&stream_); }

  bool encode(std::string_view input, bool last, std::string& output) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    for (scratch buffer{};;) {
      stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
      stream_.avail_out = buffer.size();
      if (deflate(&stream_, last ? Z_FINISH : Z_NO_FLUSH) == Z_STREAM_ERROR)
        return false;
      output.append(buffer.data(), buffer.size() - stream_.avail_out);
      if (stream_.avail_out > 0)
        return true;
    }
  }

private:
  z_stream stream_{};
};

class brotli_encoder final : public encoder {
public:
  brotli_encoder() {
    if (state_ == nullptr)
      return;
    BrotliEncoderSetParameter(state_, BROTLI_PARAM_QUALITY, level);
    BrotliEncoderSetParameter(state_, BROTLI_PARAM_LGWIN, window_bits);
  }
  ~brotli_encoder() override { BrotliEncoderDestroyInstance(state_); }

  bool encode(std::string_view input, bool last, std::string& output) override {
    const auto* next = reinterpret_cast<const std::uint8_t*>(input.data());
    auto left = input.size();
    const auto step = last ? BROTLI_OPERATION_FINISH : BROTLI_OPERATION_PROCESS;
    for (std::size_t no_room = 0; state_ != nullptr;) {
      if (BrotliEncoderCompressStream(state_, step, &left, &next, &no_room, nullptr, nullptr) == 0)
        break;
      std::size_t size = 0;
      const auto* made = BrotliEncoderTakeOutput(state_, &size);
      output.append(std::string_view{reinterpret_cast<const char*>(made), size});
      if (last ? BrotliEncoderIsFinished(state_) != 0 : left == 0)
        return true;
    }
    return false;
  }

private:
  BrotliEncoderState* state_ = BrotliEncoderCreateInstance(nullptr, nullptr, nullptr);
};
// NOLINTEND(cppcoreguidelines-pro-type-reinterpret-cast)

class zstd_encoder final : public encoder {
public:
  zstd_encoder() {
    if (state_ != nullptr)
      ZSTD_CCtx_setParameter(state_, ZSTD_c_windowLog, window_bits);
  }
  ~zstd_encoder() override { ZSTD_freeCCtx(state_); }

  bool encode(std::string_view input, bool last, std::string& output) override {
    ZSTD_inBuffer from{input.data(), input.size(), 0};
    for (scratch buffer{}; state_ != nullptr;) {
      ZSTD_outBuffer to{buffer.data(), buffer.size(), 0};
      const auto held =
          ZSTD_compressStream2(state_, &to, &from, last ? ZSTD_e_end : ZSTD_e_continue);
      if (ZSTD_isError(held) != 0)
        break;
      output.append(buffer.data(), to.pos);
      if (last ? held == 0 : from.pos == from.size)
        return true;
    }
    return false;
  }

private:
  ZSTD_CCtx* state_ = ZSTD_createCCtx();
};

} // namespace

std::unique_ptr<encoder> make_encoder(std::string_view coding) {
  if (coding == "br")
    return std::make_unique<brotli_encoder>();
  if (coding == "zstd")
    return std::make_unique<zstd_encoder>();
  return std::make_unique<gzip_encoder>();
}

} // namespace troupe
