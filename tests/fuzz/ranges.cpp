#include "daemon/syntax/byte_range.hpp"
#include "tests/fuzz/fuzzing.hpp"

#include <cassert>

void try_input(std::string_view input) {
  for (const std::size_t file_size :
       {std::size_t{0}, std::size_t{1}, std::size_t{1000}, SIZE_MAX}) {
    const auto range = troupe::parse_range(input, file_size);
    if (range.is == troupe::byte_range::kind::part)
      assert(range.size > 0 && range.offset < file_size && range.size <= file_size - range.offset);
  }
}
