#pragma once

#include "belljar/plan/areas.hpp"
#include "belljar/sandbox/child.hpp"
#include "belljar/sys/fd.hpp"

namespace belljar::sandbox {

/// Empty files and directories that give missing paths something to mount on.
///
/// A janitor process makes them, after it has left belljar's process group, so there is no moment
/// at which killing the run leaves one behind. It removes them once every copy of the lifeline is
/// closed. Runs share placeholders: the last to use one removes it.
class Placeholders {
public:
    /// Returns once they exist. One that cannot be made stays missing.
    static Result<Placeholders> hold(const std::vector<plan::Area>& areas);

    int lifeline() const { return lifeline_.get(); }

private:
    Placeholders(Child janitor, sys::Fd lifeline)
        : janitor_(std::move(janitor)), lifeline_(std::move(lifeline)) {}

    Child janitor_;
    sys::Fd lifeline_; ///< Closed first, and then the janitor is waited for.
};

} // namespace belljar::sandbox
