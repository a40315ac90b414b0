#pragma once

#include "belljar/sandbox/scratch.hpp"

#include <cstdint>
#include <functional>
#include <memory>
#include <set>

struct shared_log;

namespace belljar::audit {

/// One thing that the library saw. Texts are empty where it could not tell, and last as long as the
/// log does.
struct Event {
    enum class Kind { read, mention, copy, unobserved, run };

    Kind kind = Kind::read;
    /// The variable's name, why the program cannot be observed, or what it ran.
    std::string_view subject;
    std::string_view program;
    std::string_view test;
    std::string_view file; ///< For `run`, the directories in which the subject was sought.
    std::uint32_t line = 0;
    std::uint32_t value = 0; ///< The fingerprint of what a read gave.
    bool by_script = false;  ///< A script's own text asked, not compiled code.
};

/// The launcher's end of the memory that audited processes report to. Its size is fixed.
///
/// It is a file that they all map, as the sandbox may have an IPC namespace of its own.
class Log {
public:
    /// Reads of other names than `known` are logged only with `all_names`.
    static Result<Log> create(const std::set<std::string>& known, bool all_names);

    /// For the sandbox to share.
    const std::string& directory() const { return directory_.path(); }
    std::string path() const { return directory() + "/log"; }

    /// Whether any process has loaded the library.
    bool joined() const;
    /// Whether any of those was a program whose reads can be seen.
    bool observed() const;

    /// Returns false if events were lost, because the log filled up or was damaged.
    bool read(const std::function<void(const Event&)>& visit) const;

private:
    struct Detach {
        void operator()(shared_log* log) const;
    };

    explicit Log(sandbox::Scratch directory) : directory_(std::move(directory)) {}

    sandbox::Scratch directory_;
    std::unique_ptr<shared_log, Detach> shared_;
};

} // namespace belljar::audit
