#pragma once

#include "belljar/cli/parser.hpp"
#include "belljar/cli/verb.hpp"

namespace belljar::cli {

/// A command line as far as it has been typed.
struct PartialLine {
    const VerbEntry* verb; ///< Null if it names none yet.
    const std::vector<Option>& options;
    const Words& finished;  ///< The words before the one that is being typed.
    std::string_view typed; ///< That one.
};

/// The answer to `belljar --complete WORDS...`, for the scripts in packaging/completions.
/// Its first line is one of:
///
///     words      candidates follow, one a line, some with a tab and a description
///     files      the shell completes a path
///     command N  the shell completes a command, of which N words precede the one being typed
std::string complete(const PartialLine& line);

} // namespace belljar::cli
