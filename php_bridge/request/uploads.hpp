/// The temporary files of a request's uploads. PHP removes them as the request ends, and this does
/// if its thread faults first.
/// Thread: the PHP thread that serves it.
#pragma once

#include "actors/core/on_fault.hpp"

#include <string>
#include <vector>

namespace troupe::php {

class uploads final : fault_cleanup {
public:
  /// Call it when the engine has started.
  static void install();

  void add(std::string path) { paths_.push_back(std::move(path)); }

private:
  void run() override;

  std::vector<std::string> paths_;
};

} // namespace troupe::php
