#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads other programs' settings for the presets. A file that is missing or malformed holds
// nothing.
namespace belljar::policy {

/// The value of a top-level element of an .xml file, or else of a NAME = VALUE line; or empty.
std::string setting_in(const std::string& file, const std::string& name);

/// The text of a file that has only the settings whose dotted names match a pattern of `kept`.
/// URLs in it have no user or password. It is TOML, unless its name ends in .xml or .properties.
std::optional<std::string> excerpt_of(const std::string& file,
                                      const std::vector<std::string>& kept);

/// Patterns for what the lists named "outputs" in a JSON file declare, at any depth of folders.
std::vector<std::string> outputs_declared_in(const std::string& file);

} // namespace belljar::policy
