/// `troupe init`.
#pragma once

#include <filesystem>

namespace troupe {

/// Writes the files that the application in `directory` needs, and says what to run next. If it
/// cannot write them all, it throws and leaves none. It changes no file that is there.
int init(const std::filesystem::path& directory);

} // namespace troupe
