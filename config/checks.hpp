/// What must hold between settings, and on the disk. Each function throws `settings_error`.
#pragma once

#include "config/settings.hpp"

#include <filesystem>
#include <map>
#include <string>

namespace troupe {

/// Where each key's final value came from.
using origins = std::map<std::string, std::string>;

void require(std::filesystem::file_type type, const std::filesystem::path& path,
             const std::string& origin);

/// That it can be served.
void check_site(const settings& config, const origins& from);

/// That it shares no name or host with one of the `earlier`.
void check_distinct(const settings& site, const std::vector<settings>& earlier,
                    const origins& from);

/// That the store has patterns, and none of the `earlier` ones'.
void check_patterns(const store_settings& store, const std::vector<store_settings>& earlier,
                    const std::string& origin);

void check_queue_name(const std::string& name, const std::string& origin);

/// That the files of its schedules and services are there, and that their names differ.
void check_background(const settings& config);

/// That the addresses suit the sites' certificates.
void check_listeners(const settings& config, const origins& from);

} // namespace troupe
