/// Base64 and digests, from OpenSSL.
/// Thread: any.
#pragma once

#include <string>
#include <string_view>

namespace troupe {

[[nodiscard]] std::string to_base64(std::string_view bytes);

/// With `-` and `_`, and no padding.
[[nodiscard]] std::string to_base64url(std::string_view bytes);

/// Empty if it is malformed.
[[nodiscard]] std::string from_base64(std::string_view text);

[[nodiscard]] std::string sha256(std::string_view bytes);

// These two are in hexadecimal, in lower case.
[[nodiscard]] std::string hmac_sha256(std::string_view key, std::string_view bytes);
[[nodiscard]] std::string md5(std::string_view bytes);

/// Its time does not tell where the two differ.
[[nodiscard]] bool is_same_secret(std::string_view one, std::string_view other);

} // namespace troupe
