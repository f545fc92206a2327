/// What `troupe` can be asked to do. Each command returns the process's exit status, or throws
/// one line for the operator.
/// Thread: the main one.
#pragma once

#include "daemon/cli/job_commands.hpp"
#include "daemon/sites/explain.hpp"

#include <sys/types.h>

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace troupe {

/// `file` is as it was given. The other commands take what `choose_settings_path` has made of it.
int serve(const std::filesystem::path& file);

/// What `serve` starts, as a process of its own.
int run_server(const std::filesystem::path& file);

/// Waits for the outcome.
int reload(std::optional<pid_t> pid);

/// `arguments[0]` is the script. `site` is empty for the top level's settings.
int run(const std::filesystem::path& file, const std::string& site,
        const std::vector<std::string>& arguments);

int manage_jobs(const std::filesystem::path& file, const std::string& site,
                const job_command& asked);

int check(const std::filesystem::path& file);

int check_route(const std::filesystem::path& file, const imagined_request& request);

/// Lists the wrong #[Async] signatures in files and directories.
int check_sources(const std::filesystem::path& file, const std::vector<std::string>& paths);

} // namespace troupe
