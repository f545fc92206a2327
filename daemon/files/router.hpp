/// Decides what a URL path names under the document root: a script, a static file, or nothing.
/// Thread: any; a router is not changed once made. It remembers nothing about the files.
#pragma once

#include "config/settings.hpp"
#include "daemon/files/open_file.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace troupe {

struct route {
  enum class action : std::uint8_t {
    bad_request,
    not_found,
    deny,
    redirect,
    send_file,
    run_script
  };

  action what = action::not_found;
  /// On disk, with symbolic links resolved.
  std::string filename{};
  /// The same file, as the URL names it. For a redirect, the path to go to.
  std::string name{};
  std::string path_info{};
  /// Where this route stands in for a denied one: the path asked for, and the pattern.
  std::string denied_path{};
  std::string denied_by{};
  /// Of a file to send.
  file_version version{};

  bool operator==(const route&) const = default;
};

/// Real paths, with no slash at their ends.
struct file_tree {
  std::string root;
  /// Where else a symbolic link may lead.
  std::vector<std::string> link_targets{};
};

/// The real name of the regular file at a decoded `path`. Empty if there is none within the tree.
[[nodiscard]] std::string find_file(const file_tree& tree, std::string_view path);

[[nodiscard]] std::string real_path(const std::filesystem::path& path);

/// Whether `path` is `root`, or below it.
[[nodiscard]] bool is_within(std::string_view root, std::string_view path);

class router {
public:
  explicit router(const settings& config);

  /// `path` is as the client sent it, without the query.
  [[nodiscard]] route resolve(std::string_view path) const;

  // These three take a decoded path.

  /// As `resolve`, but it denies nothing.
  [[nodiscard]] route find(const std::string& path) const;

  /// Whether it names a file, a script with more after it, or a directory.
  [[nodiscard]] bool exists(const std::string& path) const;

  /// `/admin` for `/index.php/admin`, where `found` is the script that takes every path.
  [[nodiscard]] std::optional<std::string> own_route(const std::string& path,
                                                     const route& found) const;

  /// The paths of a route's file: as it was found, with its links resolved, and through a link that
  /// `glob` starts with. The entry has none, since it answers for every path.
  [[nodiscard]] std::vector<std::string> names_of(const route& found, std::string_view glob) const;

  /// With symbolic links resolved, and no slash at its end.
  [[nodiscard]] const std::string& root() const noexcept { return tree_.root; }

private:
  enum class mode : std::uint8_t { traditional, front_controller, single_page, entry_only };

  [[nodiscard]] route traditional(const std::string& path) const;
  [[nodiscard]] route front_controller(const std::string& path) const;
  [[nodiscard]] route single_page(const std::string& path) const;
  [[nodiscard]] route entry_for(const std::string& path) const;
  [[nodiscard]] bool denies_path(const std::string& pattern, const std::string& path,
                                 const route& found) const;
  [[nodiscard]] bool denies_script(const std::string& pattern, const std::string& path,
                                   const route& found) const;
  [[nodiscard]] route denial(const std::string& pattern, const std::string& path) const;

  file_tree tree_;
  std::vector<std::string> denied_paths_;
  std::vector<std::string> denied_scripts_;
  route deny_fallback_{.what = route::action::deny};
  route entry_;
  mode mode_ = mode::traditional;
};

} // namespace troupe
