/// What the engine is started for.
#pragma once

namespace troupe::php {

enum class purpose { serve, run_script };

} // namespace troupe::php
