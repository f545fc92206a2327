/// What `troupe` can be asked to do. Each command returns the process's exit status, or throws
/// one line for the operator.
/// Thread: the main one.
#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace troupe {

/// `file` is the settings file, or empty for none.
int serve(const std::filesystem::path& file);

/// What `serve` starts, as a process of its own.
int run_server(const std::filesystem::path& file);

/// Waits for the outcome.
int reload(std::optional<pid_t> pid);

/// `arguments[0]` is the script.
int run(const std::filesystem::path& file, const std::vector<std::string>& arguments);

int check(const std::filesystem::path& file);

/// Lists the wrong #[Async] signatures in files and directories.
int check_sources(const std::filesystem::path& file, const std::vector<std::string>& paths);

} // namespace troupe
