/// The entries of `shared.stores`: their rows, and the checks that span several rows.
#pragma once

#include "config/table.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace troupe {

inline constexpr std::string_view stores_key = "shared.stores";

/// The rows of the entry that has that key.
std::vector<setting> store_table(store_settings& store, const std::string& key);

/// After the rows are read: takes the password from its file, and checks that the keys go
/// together. Throws `settings_error`.
void complete_store(store_settings& store, const std::string& origin);

} // namespace troupe
