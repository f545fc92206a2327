/// What the classes in library/Internal/ need of the engine, and PHP does not offer.
#pragma once

namespace troupe::php {

void register_own_state_api();

} // namespace troupe::php
