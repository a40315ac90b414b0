#pragma once

#include "belljar/plan/layout.hpp"

namespace belljar::watch {

/// The ways to a file that do not pass through the sandbox: belljar's own output, and the
/// descriptors that it inherits.
class Outputs {
public:
    Outputs(const policy::Policy& policy, const host::Caller& caller)
        : policy_(policy), caller_(caller) {}

    enum class Use {
        report,   ///< It replaces the file with one of its own.
        settings, ///< It edits the file, or makes it: that is what the verb is for.
    };

    /// Fails if writing to this absolute path would change a ledger, or would replace the data in a
    /// file that no rule allows to be written.
    Result<> check_path(const std::string& path, Use use);

    /// Fails if one of belljar's descriptors is open for writing to a ledger or a tracked file.
    Result<> check_descriptor(int fd);

private:
    const plan::Table& table();
    std::optional<std::string> ledger_at(const std::string& path, Use use);

    const policy::Policy& policy_;
    const host::Caller& caller_;
    std::optional<plan::Layout> layout_;
};

} // namespace belljar::watch
