#pragma once

#include "belljar/cli/verb.hpp"

namespace belljar::cli {

/// A command line, parsed as far as it could be.
struct CommandLine {
    const VerbEntry* entry = nullptr; ///< `run` if the words name no verb.
    bool names_verb = false;
    std::unique_ptr<Verb> verb;
    std::vector<Option> options; ///< The common ones, then the verb's.

    bool has_separator = false;         ///< "--" ended the options.
    std::optional<std::string> answer;  ///< The text that --help or --version asks for.
    std::optional<Error> first_mistake; ///< The options after it have still been taken.
};

/// Stores the options and the command in `invocation` and in the verb that it makes.
CommandLine parse(const std::vector<std::string>& words, Invocation& invocation);

} // namespace belljar::cli
