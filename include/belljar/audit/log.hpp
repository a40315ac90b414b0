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
    enum class Kind { read, copy, unobserved };

    Kind kind = Kind::read;
    std::string_view subject; ///< The variable's name, or why the program cannot be observed.
    std::string_view program;
    std::string_view test;
    std::string_view file;
    std::uint32_t line = 0;
    std::uint32_t value = 0; ///< The fingerprint of what a read gave.
    bool by_script = false;  ///< A script's own text asked, not compiled code.
};

/// The launcher's end of the file that audited processes report to. Its size is fixed.
class Log {
public:
    /// Reads of other names than `known` are logged only with `all_names`.
    static Result<Log> create(const std::set<std::string>& known, bool all_names);

    const std::string& directory() const { return scratch_.path(); }
    std::string path() const { return directory() + "/log"; }

    /// Whether any process has loaded the library.
    bool joined() const;

    /// Returns false if events were lost, because the log filled up or was damaged.
    bool read(const std::function<void(const Event&)>& visit) const;

private:
    struct Unmap {
        void operator()(shared_log* log) const;
    };

    explicit Log(sandbox::Scratch scratch) : scratch_(std::move(scratch)) {}

    sandbox::Scratch scratch_;
    sys::Fd file_;
    std::unique_ptr<shared_log, Unmap> shared_;
};

} // namespace belljar::audit
