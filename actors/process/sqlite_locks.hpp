/// SQLite's locks are the process's, so a thread that faults inside a transaction would keep every
/// writer out until the process ends. This rolls its transactions back.
#pragma once

namespace troupe {

/// For the connections that are opened from now on, by any extension.
void guard_sqlite_locks();

} // namespace troupe
