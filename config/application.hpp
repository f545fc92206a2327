/// Tells from its files what kind of application a directory holds. It only reads, and runs none.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace troupe {

struct application {
  enum class kind : std::uint8_t { wordpress, laravel, symfony, front_controller, pages };

  kind is;
  std::filesystem::path directory;
  /// `.`, or the name of a folder such as `public`.
  std::string document_root;

  [[nodiscard]] bool is_framework() const noexcept {
    return is == kind::laravel || is == kind::symfony;
  }

  /// Whether there is a file or a folder at this path from `directory`.
  [[nodiscard]] bool has(const std::filesystem::path& path) const;

  /// Empty if there is no such file.
  [[nodiscard]] std::string text_of(const std::filesystem::path& path) const;

  [[nodiscard]] bool lacks_dependencies() const;

  /// Completes "Found ...".
  [[nodiscard]] std::string description() const;
};

/// Throws `settings_error` if there is nothing to serve.
[[nodiscard]] application recognise_application(const std::filesystem::path& directory);

} // namespace troupe
