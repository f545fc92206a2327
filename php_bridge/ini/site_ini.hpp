/// The php.ini directives of one entry of `sites`. Each thread has a copy of the engine's table, so
/// a site's threads change theirs for good, as FPM does for a pool.
/// Thread: one that the engine knows, before its first request. Both throw `std::runtime_error`.
#pragma once

#include "config/settings.hpp"

namespace troupe::php {

void apply_site_directives(const settings& site);

/// The same, and it gives the site a directory of its own for session files. Otherwise a session
/// that one site has begun would be good on all the others.
void apply_site_ini(const settings& site);

} // namespace troupe::php
