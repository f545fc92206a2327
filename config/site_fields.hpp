/// The types of setting that only the site's policy has.
/// Lifetime: as for any field.
#pragma once

#include "config/field.hpp"

#include <optional>

namespace troupe::as {

field networks(std::vector<std::string>& member);

/// Like `networks`, but `/config` only says whether there are any.
field proxies(std::vector<std::string>& member);

/// Names of forwarding headers, which it puts in lower case.
field proxy_headers(std::vector<std::string>& member);

/// `false` leaves the member empty.
field path_or_false(std::filesystem::path& member);

field paths(std::vector<std::filesystem::path>& member);

/// Each gets a slash at its start, and none at its end.
field globs(std::vector<std::string>& member);

/// `example.com`, `*.example.com` or `*`, which it puts in lower case.
field host_names(std::vector<std::string>& member);

/// `https://example.com[:PORT]` or `*`, which it puts in lower case.
field origins(std::vector<std::string>& member);

/// From the start of a URL's path to a folder.
field folders_by_prefix(named_texts& member);

field status_or_script(std::string& member);

/// Whole seconds, up to years. `off` leaves the member empty.
field cache_age(std::optional<std::chrono::milliseconds>& member);

} // namespace troupe::as
