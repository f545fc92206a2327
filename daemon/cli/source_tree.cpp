#include "daemon/cli/source_tree.hpp"

#include "config/text.hpp"

#include <fstream>
#include <sstream>

namespace troupe {

namespace fs = std::filesystem;

std::set<fs::path> php_files_in(const std::vector<std::string>& paths) {
  std::set<fs::path> all;
  for (const auto& path : paths) {
    std::set<fs::path> found;
    if (!fs::is_directory(path))
      found.insert(path);
    else
      for (const auto& entry : fs::recursive_directory_iterator{path})
        if (lower_case(entry.path().extension().native()) == ".php" && entry.is_regular_file())
          found.insert(entry.path());
    if (found.empty())
      throw std::runtime_error{"there is no .php file in " + path};
    all.merge(found);
  }
  return all;
}

std::string read_source(const fs::path& file) {
  const std::ifstream input{file, std::ios::binary};
  if (!input)
    throw std::system_error{errno, std::generic_category(), "cannot read " + file.native()};
  std::ostringstream text;
  text << input.rdbuf();
  return std::move(text).str();
}

} // namespace troupe
