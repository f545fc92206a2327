#include "config/release.hpp"

#include <algorithm>

namespace troupe {

void pin_release(settings& config) {
  if (!config.sites.empty()) {
    std::ranges::for_each(config.sites, pin_release);
    return;
  }
  if (auto& root = config.http.document_root; !root.empty())
    root = std::filesystem::canonical(root);
  // The file's own name stays, since URLs use it.
  std::vector files{&config.php.entry, &config.async.bootstrap};
  for (auto& each : config.services)
    files.push_back(&each.script);
  for (auto& each : config.schedules)
    files.push_back(&each.scan);
  for (auto* file : files)
    if (!file->empty())
      *file = std::filesystem::canonical(file->parent_path()) / file->filename();
}

} // namespace troupe
