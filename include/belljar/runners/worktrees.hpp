#pragma once

#include "belljar/sandbox/run.hpp"
#include "belljar/sandbox/scratch.hpp"

namespace belljar::runners {

/// Finds out whether Python or Node tests ran the code of another worktree of their repository, as
/// they do through a shared virtualenv or node_modules that points there.
class WorktreeCheck {
public:
    /// Call it after attach_hooks(). It must outlive the run.
    explicit WorktreeCheck(sandbox::Request& request);

    /// If they did, says which file, and the cure.
    std::optional<std::string> complaint() const;

private:
    std::string own_;
    std::vector<std::string> others_;
    std::optional<sandbox::Scratch> exchange_;
};

} // namespace belljar::runners
