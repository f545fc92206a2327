/// PHP has no hook at most of its calls into libc. So the program defines those symbols itself, and
/// the dynamic linker prefers them to libc's.
#pragma once

#include <dlfcn.h>

namespace troupe {

/// The definition that ours hides.
template <class Function>
Function* from_libc(const char* name) noexcept {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

} // namespace troupe
