#pragma once

#include "belljar/sys/processes.hpp"
#include "belljar/watch/known.hpp"
#include "belljar/watch/rulebook.hpp"
#include "belljar/watch/sockets.hpp"

namespace belljar::watch {

/// One run's rules and what they have blocked: the supervisor's own, or those of a belljar that is
/// nested in it.
class Scope {
public:
    /// `rules` and `caller` outlive it. `test` names writes for which no process has named one.
    Scope(const plan::Restrictions& rules, const host::Caller* caller,
          std::optional<std::string> test);

    const plan::Restrictions& rules() const { return rules_; }

    Verdict judge(const Write& write) { return rulebook_.judge(write); }
    /// For a connection or a datagram that judge() has passed.
    /// With `workers`, other calls go on while a name is looked up.
    Verdict judge(const Write& write, const Peer& peer, const Descriptor& socket, Sockets& sockets,
                  Workers* workers = nullptr);
    bool leaves_free(const Place& entry) { return rulebook_.leaves_free(entry); }
    bool looks_read_only(const Place& place) const { return rulebook_.looks_read_only(place); }
    bool is_hidden(const Place& place) const { return rulebook_.is_hidden(place); }

    void running(const std::string& test) { known_.running(test); }
    bool wants(const Verdict& verdict) const { return verdict.ledger || tally_.has_room(false); }
    /// Decides whether the attempt is known and whether it fails the run, and counts it.
    void record(Attempt& attempt, bool personal);

    void warn(std::string text) { notes_.push_back({Severity::warning, std::move(text)}); }
    Findings finish();

private:
    const plan::Restrictions& rules_;
    std::optional<std::string> test_;
    Rulebook rulebook_;
    std::optional<AllowedPeers> peers_;
    KnownWrites known_;
    Tally tally_;
    Notes notes_;
};

} // namespace belljar::watch
