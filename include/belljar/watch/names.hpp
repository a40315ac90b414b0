#pragma once

#include <string>

// Which parts of a file's name will differ in the next run. `drawn` says that the file was made in
// the way of mkstemp or mkdtemp, so that less has to be guessed from how the name looks.
namespace belljar::watch {

/// Whether the name has a random part, or a long number.
bool looks_random(std::string_view name, bool drawn = false);

/// Whether it has as many letters and digits in a row as mkstemp draws.
bool could_be_drawn(std::string_view name);

bool has_date(std::string_view name);

/// The name with a wildcard for each date, number and random part: "tmp*.json", "run-[0-9]*.log".
/// All else in it is escaped.
std::string glob_of_name(std::string_view name, bool drawn = false);

} // namespace belljar::watch
