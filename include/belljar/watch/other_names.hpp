#pragma once

#include "belljar/plan/path_set.hpp"
#include "belljar/sys/notes.hpp"

#include <sys/stat.h>

#include <chrono>

namespace belljar::watch {

/// The names that ledgers have outside themselves. Finding them takes a walk of every ledger, so
/// that is done only when they are first needed, and repeated only now and then.
class OtherNames {
public:
    /// What the symlinks in ledgers lead to, and the links on the way there.
    const plan::PathSet& link_targets(const plan::PathSet& ledgers);

    /// The file in a ledger that this one is a hard link of, or null.
    const plan::PathPattern* original_of(const struct stat& file, const plan::PathSet& ledgers);

    /// Call it when there is a new ledger.
    void forget() { links_stale_at_ = inodes_stale_at_ = {}; }

    /// A warning that ends in `consequence`, if the links led to so much that a walk was given up.
    Notes gaps(std::string_view consequence) const;

private:
    using Clock = std::chrono::steady_clock;

    void walk(const plan::PathSet& ledgers, bool inodes);
    void visit(const std::string& path, unsigned char type, const plan::PathPattern& ledger);
    void follow(const host::Resolved& file, const plan::PathPattern& ledger);

    plan::PathSet targets_;
    std::map<std::pair<dev_t, ino_t>, plan::PathPattern> originals_;
    Clock::time_point links_stale_at_;
    Clock::time_point inodes_stale_at_;
    bool incomplete_ = false;

    // For one walk.
    const plan::PathSet* ledgers_ = nullptr;
    bool inodes_ = false;
    std::size_t budget_ = 0;
};

} // namespace belljar::watch
