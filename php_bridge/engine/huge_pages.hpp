/// OPcache maps its memory for sharing between processes, and Linux by default gives such memory
/// only small pages. Threads need no sharing, so Troupe's can have huge ones, which spare a large
/// application many misses in the TLB.
/// Thread: the main one, after the engine has started and before any other uses it.
#pragma once

namespace troupe::php {

void give_opcache_huge_pages();

} // namespace troupe::php
