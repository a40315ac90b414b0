#pragma once

#include "belljar/plan/restrictions.hpp"
#include "belljar/watch/other_names.hpp"
#include "belljar/watch/write.hpp"

#include <unordered_set>

namespace belljar::watch {

/// The entry of `set` that covers one of the names of a place, with that name; or null.
std::pair<const plan::PathPattern*, std::string>
find_name(const plan::PathSet& set, const Place& place, const plan::Restrictions& rules);

/// Tells whether a call would change a ledger, under any name.
class Ledgers {
public:
    /// `caller` is for reading nested policies, and may be null. Both outlive this object.
    Ledgers(const plan::Restrictions& rules, const host::Caller* caller);

    std::optional<Verdict> find(const Write& write);

    /// Whether making or removing this entry could change a ledger, depending on what is there.
    bool could_involve(const Place& entry);

    /// The ledger that a new file of this name is probably meant to replace or to lock.
    std::optional<Verdict> find_beside(const std::string& path) const;

    Notes notes() const;

private:
    const plan::PathSet& all() const { return grown_ ? *grown_ : rules_.ledgers; }
    std::optional<Verdict> find_in(const plan::PathSet& set, const Write& write) const;
    bool is_private(const Place& place) const;
    void enter(std::string_view directory);

    const plan::Restrictions& rules_;
    const host::Caller* caller_;
    timespec began_{};
    OtherNames others_;
    std::optional<plan::PathSet> grown_; ///< The ledgers, once nested policies have added some.
    std::unordered_set<std::size_t> entered_; ///< Hashes of directories.
    Notes notes_;
};

} // namespace belljar::watch
