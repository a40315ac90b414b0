#pragma once

#include "belljar/sys/result.hpp"

#include <vector>

// Checks on single names, paths and values, from a file or a flag. A slip that was let through
// would give a rule that matches nothing. Errors say what and how to fix it, but not where.
namespace belljar::policy {

/// The length of the space, plain or not, that starts `text`, or 0.
std::size_t leading_space(std::string_view text);
/// The length of the quotation mark, straight or not, that starts `text`, or 0.
std::size_t leading_quote(std::string_view text);
std::string_view without_stray_spaces(std::string_view text);

/// Text for a message, in quotes and cut short if it is long.
std::string cited(std::string_view text);

/// "Did you mean "b"? The choices are: a, b, c."
std::string suggest(std::string_view word, const std::vector<std::string_view>& choices);

/// The index of `word` in `choices`. `what` names it in the error: "preset".
Result<std::size_t> pick(std::string_view what, std::string_view word,
                         const std::vector<std::string_view>& choices);

enum class Wildcards { no, yes };

/// A variable's name, less stray spaces.
Result<std::string> checked_name(std::string_view text, Wildcards wildcards);

/// A path rule's text, less stray spaces. One that looks like a slip is taken as it is if a file
/// of that very name exists, starting from `base`.
Result<std::string> checked_path(std::string_view text, const std::string& base);

/// Whether a file has this very name, starting from `base`.
bool names_a_file(std::string_view text, const std::string& base);

/// Refuses wildcards that would not do what they seem to.
Result<> check_glob(std::string_view path);

/// The value of a setting.
Result<> check_value(std::string_view value);

} // namespace belljar::policy
