#pragma once

#include "belljar/policy/policy.hpp"
#include "belljar/watch/attempt.hpp"

#include <map>
#include <vector>

namespace belljar::watch {

/// What a run shows about the entries of belljar.known.
struct KnownChanges {
    std::vector<policy::KnownWrite> added; ///< Only under --update-known.
    std::vector<policy::KnownWrite> met;
    std::vector<policy::KnownWrite> missed; ///< Their test ran, and they did not occur.
};

struct Findings {
    std::vector<Attempt> blocked;
    std::vector<Attempt> discarded; ///< Writes to the empty HOME, and to fixed names in /tmp.
    Notes notes;
    bool blind = false; ///< Some call could not be examined.
    KnownChanges known;
};

/// Counts blocked writes in bounded memory.
class Tally {
public:
    /// Past the bound, ledger writes are counted together under their rule, and others dropped.
    void add(Attempt attempt);

    /// In the order of their first appearance.
    Findings take();

private:
    bool has_room(bool ledger) const;

    std::vector<Attempt> attempts_;
    std::map<std::string, std::size_t> index_;
    std::size_t ledger_bytes_ = 0;
    std::size_t known_bytes_ = 0;
    std::size_t other_bytes_ = 0;
    bool overflowed_ = false;
};

} // namespace belljar::watch
