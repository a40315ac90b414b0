#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

// The programs that start the rest of their command line, such as env, uv run and python -m.
namespace belljar::runners {

using Arguments = std::span<const std::string>;

enum class LauncherRole {
    passes_on,  ///< It knows nothing of the project: timeout, flock.
    sets_up,    ///< It gives the command a toolchain's environment: uv run, npx.
    interprets, ///< What it starts is a script or a module: python, node.
};

struct Launched {
    LauncherRole by;
    std::size_t position;  ///< Of the word that names what is started.
    std::string_view name; ///< That word, less the -m of -mpytest.
};

/// What the word at `at` starts, if it is a launcher. Assignments after it are passed over.
std::optional<Launched> launched_by(Arguments words, std::size_t at);

/// The options of npm, pnpm and yarn that take the next word as their value.
inline constexpr std::string_view npm_options =
    "--prefix -C --dir --cwd --workspace -w --filter -F --package -p";

/// The place of the first word from `at` on that is neither an option nor the value of one.
/// `valued` lists the options that take the next word.
std::size_t skip_options(Arguments words, std::size_t at, std::string_view valued);

/// Whether `word` is in a list of words with spaces between them.
bool listed(std::string_view list, std::string_view word);

/// The NAME of NAME=VALUE.
std::optional<std::string> assigned_name(const std::string& word);

bool is_python(std::string_view word);

} // namespace belljar::runners
