#pragma once

#include "belljar/policy/policy.hpp"
#include "belljar/watch/attempt.hpp"

#include <array>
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
    /// The path under which writes past the bound are counted.
    static constexpr std::string_view overflow = "(more)";

    /// From half the bound on, a write in a directory that its test has made in the shadow is
    /// counted with that directory. Past the bound, ledger writes are counted together under their
    /// rule, and others dropped.
    void add(Attempt attempt);

    /// In the order of their first appearance.
    Findings take();

private:
    enum Group : std::uint8_t { known, ledger, other };
    static Group group_of(const Attempt& attempt);
    Attempt* directory_around(const Attempt& attempt);

    std::vector<Attempt> attempts_;
    std::map<std::string, std::size_t> index_;
    std::map<std::string, std::size_t> directories_; ///< The attempts that made one.
    std::array<std::size_t, 3> bytes_{};             ///< For each group.
    bool overflowed_ = false;
};

} // namespace belljar::watch
