/// The classes of Troupe's API that are written in PHP. The build puts the files of this folder
/// into the program, and each is compiled when no autoloader has its class. `Jobs/Scheduled.php` is
/// `Troupe\Jobs\Scheduled`. A `@winter` tag in it gives its name below `Flytachi\Winter\Kernel\`.
/// The files of `adapters/src` are in it too, as `Troupe\Adapters`, so a copy from Composer wins.
/// Thread: the main one, while the engine starts.
#pragma once

namespace troupe::php {

/// Call it when the engine has started.
void install_library();

/// `opcache.preload` runs before that, and the libraries that it uses may need `Troupe\Internal`.
/// Call it while the module starts.
void install_library_for_preloading();

} // namespace troupe::php
