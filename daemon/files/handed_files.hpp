/// `X-Accel-Redirect` and `X-Sendfile`: a script names a file, and the I/O thread sends it.
/// Thread: any; not changed once made.
#pragma once

#include "config/settings.hpp"
#include "daemon/files/router.hpp"
#include "daemon/http/handler.hpp"

#include <optional>
#include <string>
#include <vector>

namespace troupe {

/// Whether a file will take the place of this head's body.
[[nodiscard]] bool hands_over_file(const http_settings& config, const response_head& head);

class handed_files {
public:
  explicit handed_files(const http_settings& config);

  /// Puts the file in the place of an answer that names one. With no folder in the settings, the
  /// headers are left for a proxy in front.
  void apply(const http_request& request, exchange_event& answer) const;

private:
  struct folder {
    std::string prefix;
    file_tree tree;
  };

  /// Nothing if it is in no folder. Empty if it is missing there.
  [[nodiscard]] static std::optional<std::string> find(const std::vector<folder>& folders,
                                                       std::string_view path);

  /// The longest prefix first.
  std::vector<folder> by_url_;
  std::vector<folder> by_filename_;
};

} // namespace troupe
