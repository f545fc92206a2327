/// Troupe's two places in the `reserved` array of every function. There are only six, and OPcache
/// and Xdebug take three. So each has one use in a user's function, and another in a native one.
/// Thread: the main one at first, and then any.
#pragma once

namespace troupe::php {

struct reserved_slots {
  int first;
  int second;
};

/// Throws `std::runtime_error` if extensions have taken them.
const reserved_slots& own_slots();

} // namespace troupe::php
