#pragma once

#include "belljar/plan/patterns.hpp"
#include "belljar/plan/rules.hpp"

namespace belljar::plan {

struct PathPattern {
    std::string path; ///< Up to the first wildcard.
    std::string glob; ///< The rest, relative to `path`; usually empty.
    std::string origin;
    /// Of `path`. `link` marks a second entry for a rule, under the name that leads to its file.
    host::FileType type = host::FileType::missing;
    bool personal = false; ///< One of the user's own ledgers, which nothing excuses.

    std::string text() const;
};

/// The rules of one class, such as the ledgers, matched by name. Paths are normal.
class PathSet {
public:
    PathSet() = default;
    PathSet(const std::vector<Rule>& rules, policy::PathClass kind);

    void add(const Rule& rule);
    void add(PathPattern pattern);

    const std::vector<PathPattern>& all() const { return entries_; }
    bool empty() const { return entries_.empty(); }

    /// The entry that `path` is, lies in, or is a lock file or SQLite side file of; or null.
    /// A personal entry goes before the others.
    const PathPattern* covering(std::string_view path) const;
    /// An entry that could lie beneath `path`.
    const PathPattern* beneath(std::string_view path) const;
    /// An entry that has `path` as one of its directories, with no wildcard.
    const PathPattern* rooted_beneath(std::string_view path) const;

    /// As covering(), for an absolute path that may have links in it.
    const PathPattern* reached_by(const std::string& path, const host::Disk& disk) const;

private:
    const PathPattern* find(std::optional<std::size_t> id) const {
        return id ? &entries_[*id] : nullptr;
    }
    const PathPattern* matching(std::string_view path) const;

    std::vector<PathPattern> entries_;
    PatternSet patterns_;
    PatternSet personal_;
};

} // namespace belljar::plan
