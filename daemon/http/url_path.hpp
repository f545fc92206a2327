/// What can be told from a URL's path alone, without looking at the disk.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace troupe {

/// Undoes percent-encoding, once, and merges repeated slashes. Nothing if the path does not start
/// with a slash, has a broken escape, or has a NUL.
[[nodiscard]] std::optional<std::string> decode_path(std::string_view sent);

/// Whether a segment starts with a dot, as `..` and `.git` do. A leading `/.well-known/` is exempt.
[[nodiscard]] bool is_hidden(std::string_view path);

[[nodiscard]] bool is_well_known(std::string_view path);

/// What follows the last dot of the last segment.
[[nodiscard]] std::string_view extension_of(std::string_view path);

/// `.php`, in any letter case.
[[nodiscard]] bool is_script(std::string_view path);

/// A script, or a file with one of the other extensions that PHP code goes by.
[[nodiscard]] bool is_php_source(std::string_view path);

} // namespace troupe
