#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Reads enough of the shell's language to tell which programs a command line starts.
namespace belljar::hook {

struct ShellWord {
    std::string text;      ///< Without its quotes. Expansions stay as they were typed.
    std::size_t begin = 0; ///< Where it stands in the command line.
    std::size_t end = 0;
    bool expands = false; ///< It holds a variable or a command substitution.
};

/// One of three things.
struct ShellCommand {
    std::vector<ShellWord> words;       ///< A simple command, without its redirections.
    std::vector<ShellCommand> subshell; ///< A subshell, or a command substitution.
    std::string output;                 ///< The file that a redirection writes.
};

/// The commands in the order in which they would start. Nothing if a quote or parenthesis is
/// unmatched, or they are nested too deeply.
std::optional<std::vector<ShellCommand>> parse_shell(std::string_view line);

} // namespace belljar::hook
