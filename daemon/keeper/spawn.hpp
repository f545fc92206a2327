/// How the keeper runs the binary on disk. What can fail throws `std::system_error`.
#pragma once

#include "actors/core/descriptor.hpp"

#include <sys/types.h>

#include <string>
#include <utility>

namespace troupe {

[[nodiscard]] std::pair<descriptor, descriptor> connected_sockets(int type);

/// Starts `binary server`, which gets `control` as its `control::server_socket`.
[[nodiscard]] pid_t spawn_server(const std::string& binary, const std::string& settings_file,
                                 const descriptor& control);

/// In place of this process.
[[noreturn]] void execute(const std::string& binary, const char* command,
                          const std::string& settings_file);

/// In memory. There is none of what is not a regular file.
[[nodiscard]] descriptor copy_of(const std::string& path);

/// Tells a file from one that has replaced it. It is zeros if there is none.
using file_identity = std::pair<dev_t, ino_t>;
[[nodiscard]] file_identity identity_of(const std::string& path) noexcept;

/// As "was killed by SIGKILL", for what `waitpid` gave.
[[nodiscard]] std::string describe_end(int status);

} // namespace troupe
