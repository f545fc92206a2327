/// A name that the processes of one host can meet at. It is an abstract Unix socket, so it needs no
/// file, and is free again when its holder ends in any way.
/// Thread: any.
#pragma once

#include "actors/core/descriptor.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <string_view>

namespace troupe {

class host_name {
public:
  /// The text may have any length.
  explicit host_name(std::string_view text);

  /// A datagram socket that holds the name, and hears `ring`; or none, if another has it.
  [[nodiscard]] descriptor take() const;

  /// It never waits, and nobody need be there.
  void ring() const;

private:
  sockaddr_un address_{.sun_family = AF_UNIX, .sun_path = {}};
};

} // namespace troupe
