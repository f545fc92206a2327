/// What the fuzzers share. Each defines `try_input`, and asserts what must hold for any input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

void try_input(std::string_view input);

extern "C" [[gnu::used]] inline int LLVMFuzzerTestOneInput(const std::uint8_t* bytes,
                                                           std::size_t size) {
  try_input({reinterpret_cast<const char*>(bytes), size});
  return 0;
}
