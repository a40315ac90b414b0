#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/runners/launchers.hpp"

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace belljar::runners {

using Words = std::vector<std::string>;

/// A command, seen through the launchers and interpreters that it starts with: the program of
/// `env A=1 uv run python -m pytest -x` is pytest. It refers to its arguments.
class Command {
public:
    Command(const Words& words, const host::Caller& caller);

    const Words& words() const { return words_; }
    /// Where the program is among the words.
    std::size_t position() const { return position_; }
    /// Without its directory, or a JavaScript file's ending.
    const std::string& program() const { return program_; }
    std::span<const std::string> arguments() const;
    bool has_argument(std::string_view word) const;

    /// The file that the program's word stands for, going by the caller's PATH.
    std::optional<std::string> file() const;
    /// Whether that file is a compiled program that holds one of these strings.
    bool is_binary_with(const std::vector<std::string_view>& marks) const;
    /// For `npm test`, `yarn run test:unit` and the like, the script's name. Otherwise empty.
    std::string test_script() const;
    /// The words, and the script, makefile or package.json that they run.
    std::string text() const;

private:
    const Words& words_;
    const host::Caller& caller_;
    std::size_t position_ = 0;
    std::string program_;
    bool is_script_ = false; ///< An interpreter's argument names it, so PATH does not count.
};

/// The file that a command's first word would start, going by the caller's PATH.
std::optional<std::string> find_program(const std::string& word, const host::Caller& caller);

/// Empty unless it is a text file of a likely size.
std::string read_script(const std::string& path);

/// The name and the value of the option at `index`, written as NAME=VALUE or as two words.
std::pair<std::string, std::string> option_at(Arguments arguments, std::size_t index);

} // namespace belljar::runners
