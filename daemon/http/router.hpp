/// Decides what a URL path names under the document root: a script, a static file, or nothing.
/// Thread: any; a router is not changed once made. It remembers nothing about the files.
#pragma once

#include "config/settings.hpp"

#include <cstdint>
#include <string>
#include <string_view>

namespace troupe {

struct route {
  enum class action : std::uint8_t { bad_request, not_found, send_file, run_script };

  action what = action::not_found;
  /// On disk, with symbolic links resolved.
  std::string filename{};
  /// The same file, as the URL names it.
  std::string name{};
  std::string path_info{};

  bool operator==(const route&) const = default;
};

class router {
public:
  explicit router(const settings& config);

  /// `path` is as the client sent it, without the query.
  [[nodiscard]] route resolve(std::string_view path) const;

  /// With symbolic links resolved, and no slash at its end.
  [[nodiscard]] const std::string& root() const noexcept { return root_; }

private:
  enum class mode : std::uint8_t { traditional, front_controller, single_page };

  [[nodiscard]] route traditional(const std::string& path) const;
  [[nodiscard]] route front_controller(const std::string& path) const;
  [[nodiscard]] route single_page(const std::string& path) const;

  std::string root_;
  route entry_;
  mode mode_ = mode::traditional;
};

} // namespace troupe
