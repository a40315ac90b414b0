#pragma once

#include "belljar/plan/patterns.hpp"
#include "belljar/plan/rules.hpp"

namespace belljar::plan {

struct Ledger {
    std::string path; ///< Up to the first wildcard.
    std::string glob; ///< The rest, relative to `path`; usually empty.
    std::string origin;
    /// Of `path`. `link` marks a second entry for a ledger, under the name that leads to it.
    host::FileType type = host::FileType::missing;

    std::string pattern() const;
};

/// Every ledger, and the questions that are asked of them by name. Paths are normal.
class Ledgers {
public:
    Ledgers() = default;
    explicit Ledgers(const std::vector<Rule>& rules);

    void add(Ledger ledger);

    const std::vector<Ledger>& all() const { return ledgers_; }
    bool empty() const { return ledgers_.empty(); }

    /// The ledger that `path` is, lies in, or is a SQLite side file of; or null.
    const Ledger* covering(std::string_view path) const;
    /// A ledger that could lie beneath `path`.
    const Ledger* beneath(std::string_view path) const;
    /// A ledger that has `path` as one of its directories, with no wildcard.
    const Ledger* rooted_beneath(std::string_view path) const;

    /// As covering(), for an absolute path that may have links in it.
    const Ledger* reached_by(const std::string& path, const host::Disk& disk) const;

private:
    const Ledger* find(std::optional<std::size_t> id) const {
        return id ? &ledgers_[*id] : nullptr;
    }

    std::vector<Ledger> ledgers_;
    PatternSet patterns_;
};

} // namespace belljar::plan
