#pragma once

#include "belljar/audit/log.hpp"
#include "belljar/sandbox/run.hpp"
#include "belljar/sandbox/scratch.hpp"

namespace belljar::audit {

/// The reads of Go's and jest's tests, which do not go through libc. Each process logs them to a
/// file of its own, in the format of Go's -test.testlogfile: lines of "getenv NAME". jest's also
/// have "copy", and before either, "test NAME" and "place FILE:LINE".
class RuntimeLogs {
public:
    /// Has the request's processes write the logs, if it may run Go or jest. Call it after
    /// runners::attach_hooks. `variables` is the environment that the command would get;
    /// `go_program`, whether it is in Go.
    static Result<RuntimeLogs> attach(sandbox::Request& request, const plan::Variables& variables,
                                      bool go_program);

    /// The events' texts last only as long as the call. Returns the programs that left a log.
    std::set<std::string> read(const std::function<void(const Event&)>& visit) const;

private:
    std::optional<sandbox::Scratch> directory_;
};

} // namespace belljar::audit
