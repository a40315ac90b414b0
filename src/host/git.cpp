#include "belljar/host/git.hpp"

#include "belljar/sys/processes.hpp"

#include <array>

namespace belljar::host {

std::optional<std::string> ask_git(const std::string& top, std::vector<std::string> words) {
    // A repository that is named needs no entry in safe.directory, whoever owns it. None of the
    // caller's variables is passed, since a git hook's would choose another index.
    words.insert(words.begin(), {"git", "-C", top, "--git-dir=.git", "--work-tree=.", "-c",
                                 "core.fsmonitor=false"});
    const std::array<char*, 1> no_variables{};
    return sys::output_of(std::move(words), no_variables.data());
}

} // namespace belljar::host
