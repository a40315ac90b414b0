#pragma once

#include "belljar/report/report.hpp"

#include <map>

namespace belljar::audit {

/// The name under which a write to `path` is folded away as a cache or build output, if it is one.
std::optional<std::string> fold_name(std::string_view path, const policy::Policy& policy,
                                     const host::Caller& caller);

/// Whether this operation, which is about to happen, makes a name that was not there.
bool makes(std::string_view operation, const std::string& path);

struct WrittenFile {
    std::string path;
    std::optional<std::string> test; ///< The first that wrote it.
    bool made = false;               ///< It was not there before.
    bool appended = false;
    bool blocked = false; ///< The write was refused.
};

/// Collects the paths that a run writes, in bounded memory.
class Writes {
public:
    static constexpr std::size_t most_files = 20000;

    Writes(const policy::Policy& policy, const host::Caller& caller)
        : policy_(policy), caller_(caller) {}

    /// Takes what watch::Observers::write is given.
    void add(const std::string& path, std::string_view operation,
             const std::function<std::optional<std::string>()>& test);

    /// Takes a write that would have happened without belljar.
    void add_blocked(const watch::Attempt& attempt);

    /// Sorted. Leaves out what the run made and removed again, and the directories above the rest.
    std::vector<WrittenFile> files() const;
    /// The number of writes under each fold_name.
    const std::map<std::string, std::uint64_t>& folded() const { return folded_; }
    /// False if more than `most_files` were written.
    bool complete() const { return complete_; }

private:
    bool holds_another(const std::string& path) const;

    const policy::Policy& policy_;
    const host::Caller& caller_;
    std::map<std::string, WrittenFile> files_;
    std::map<std::string, std::uint64_t> folded_;
    bool complete_ = true;
};

} // namespace belljar::audit
