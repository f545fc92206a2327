/// The site's own pages for errors, such as `404.html`, held in memory.
/// Thread: any; not changed once made.
#pragma once

#include "actors/requests/exchange.hpp"

#include <filesystem>
#include <map>
#include <string>

namespace troupe {

class error_pages {
public:
  /// An empty path gives no pages. Throws, naming a page that is too large or cannot be read.
  explicit error_pages(const std::filesystem::path& directory);

  /// Puts the page for the head's status, if there is one, in place of `body`.
  void apply(response_head& head, spool& body) const;

private:
  std::map<int, std::string> pages_;
};

} // namespace troupe
