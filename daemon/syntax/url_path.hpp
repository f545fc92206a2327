/// What can be told from a URL's path alone, without looking at the disk.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace troupe {

/// Undoes percent-encoding, once, and merges repeated slashes. Nothing if the path does not start
/// with a slash, has a broken escape, or has a NUL.
[[nodiscard]] std::optional<std::string> decode_path(std::string_view sent);

/// The reverse of `decode_path`.
[[nodiscard]] std::string encode_path(std::string_view path);

/// Percent-encodes all but letters, digits and the characters of `kept`.
[[nodiscard]] std::string percent_encode(std::string_view text, std::string_view kept);

[[nodiscard]] bool has_dot_segment(std::string_view path);

/// Whether `pattern` matches `path` or a directory above it, in any letter case. `?` and `*` stay
/// within a segment, and `**` does not. The time is at most the product of the two lengths.
[[nodiscard]] bool glob_covers(std::string_view pattern, std::string_view path);

/// Whether a segment starts with a dot, as `..` and `.git` do. A leading `/.well-known/` is exempt.
[[nodiscard]] bool is_hidden(std::string_view path);

[[nodiscard]] bool is_well_known(std::string_view path);

/// What follows the last dot of the last segment.
[[nodiscard]] std::string_view extension_of(std::string_view path);

/// `.php`, in any letter case.
[[nodiscard]] bool is_script(std::string_view path);

/// A script, or a file with one of the other extensions that PHP code goes by, or a backup
/// of either, such as `config.php~` and `config.php.bak`.
[[nodiscard]] bool is_php_source(std::string_view path);

} // namespace troupe
