#pragma once

#include "belljar/plan/restrictions.hpp"
#include "belljar/watch/actor.hpp"
#include "belljar/watch/known.hpp"
#include "belljar/watch/write.hpp"

namespace belljar::watch {

/// What one run has to tell of its writes and connections.
class Record {
public:
    /// `rules` outlive it. `test` names what no process has named a test for.
    Record(const plan::Restrictions& rules, std::optional<std::string> test);

    /// A test that turns out to be skipped does not run after all.
    void running(const std::string& test) { known_.running(test); }
    void skipped(const std::string& test) { known_.skipped(test); }

    /// Whether belljar.known excuses the actor's write to a path.
    bool is_known(Actor& actor, const std::string& path, Change change = Change::other);
    /// Whether it has an entry for the actor's test that covers this path, and all that is in it.
    bool is_covered(Actor& actor, const std::string& path);
    /// Whether it has an entry for the actor's test near this path.
    bool is_known_beside(Actor& actor, const std::string& path);
    /// Whether it has an entry for just this path, for any test.
    bool is_named(const std::string& path) { return known_.names(spell(path)); }

    /// Decides whether the attempt is known and whether it fails the run, and counts it.
    /// With an `actor`, one that fails the run fails the actor's test.
    void add(Attempt attempt, bool personal, Actor* actor);

    /// A write that the run's empty HOME or /tmp has swallowed.
    void add_discarded(const Write& write, const Place& place, const plan::Row& row, Actor& actor);

    /// A provisional file is made to be renamed onto one that may be written. It is in the shadow,
    /// and is an offence only if it is left. One that is not `excused` is also one if it is
    /// removed.
    void add_provisional(Attempt attempt, bool excused);
    bool is_provisional(const std::string& path) const { return provisional_.contains(path); }
    /// The file has been removed, or moved to `target`.
    void settle_provisional(const std::string& path, const std::string& target);

    void note(Severity severity, std::string text);
    std::string spell(const std::string& path) const {
        return plan::spell(path, rules_.project, rules_.home);
    }

    Findings finish();

private:
    /// From Attempt::known_as.
    KnownWrites::Names names_in_list(std::vector<std::string> known_as) const;

    const plan::Restrictions& rules_;
    std::optional<std::string> test_;
    KnownWrites known_;
    Tally blocked_;
    Tally discarded_;
    std::set<std::string, std::less<>> made_up_; ///< Names that mkstemp and its kin have made up.
    std::map<std::string, std::pair<Attempt, bool>> provisional_;
    Notes notes_;
};

} // namespace belljar::watch
