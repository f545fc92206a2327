#include "daemon/sites/error_pages.hpp"

#include "config/text.hpp"
#include "daemon/syntax/ascii.hpp"

#include <fstream>
#include <iterator>
#include <stdexcept>
#include <tuple>

namespace troupe {

error_pages::error_pages(const std::filesystem::path& directory) {
  constexpr std::uintmax_t largest = 1U << 20U;
  if (directory.empty())
    return;
  for (const auto& entry : std::filesystem::directory_iterator{directory}) {
    const auto& path = entry.path();
    const int status = ascii::to_number<std::uint16_t>(path.stem().native()).value_or(0);
    if (status < 400 || status > 599 || lower_case(path.extension().native()) != ".html")
      continue;
    if (!entry.is_regular_file() || entry.file_size() > largest)
      throw std::runtime_error{"http.error_pages: expected a file of up to 1MiB at " +
                               path.native()};
    std::ifstream file{path, std::ios::binary};
    if (!file)
      throw std::system_error{errno, std::generic_category(), "http.error_pages: " + path.native()};
    pages_[status].assign(std::istreambuf_iterator<char>{file}, {});
  }
}

void error_pages::apply(response_head& head, spool& body) const {
  const auto page = pages_.find(head.status);
  if (page == pages_.end())
    return;
  std::erase_if(head.headers, [](const std::string& line) {
    const auto name = lower_case(line.substr(0, line.find(':')));
    return name == "content-type" || name == "content-encoding" || name == "etag";
  });
  head.headers.emplace_back("Content-Type: text/html; charset=utf-8");
  body = spool{};
  std::ignore = body.append(page->second); // Only a spool with a memory limit can fail.
}

} // namespace troupe
