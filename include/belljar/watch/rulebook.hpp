#pragma once

#include "belljar/watch/ledgers.hpp"

#include <set>

namespace belljar::watch {

/// How a policy or belljar.known spells a path: relative to the project, or from ~/, or absolute.
std::string spell(const std::string& path, const plan::Restrictions& rules);

/// Judges one run's calls on files.
class Rulebook {
public:
    /// Both outlive this object; `caller` may be null.
    Rulebook(const plan::Restrictions& rules, const host::Caller* caller)
        : rules_(rules), ledgers_(rules, caller) {}

    Verdict judge(const Write& write);

    /// Whether judge() would let this entry be made or removed, whatever is there.
    bool leaves_free(const Place& entry);

    bool is_hidden(const Place& place) const {
        return find_name(rules_.hidden, place, rules_).first != nullptr;
    }

    /// Whether access(2) must say that the place cannot be written, as a read-only mount would.
    bool looks_read_only(const Place& place) const;

    Notes notes() const { return ledgers_.notes(); }

private:
    std::optional<Verdict> judge_hidden(const Write& write) const;
    bool is_open(const Write& write, const Place& place, const plan::Area& area) const;
    Verdict judge_place(const Write& write, const Place& place) const;
    Verdict refuse(const Write& write, const Place& place, const plan::Area& area) const;
    bool is_made(std::string_view path) const;
    void remember_made(const Write& write);

    const plan::Restrictions& rules_;
    Ledgers ledgers_;
    std::set<std::string, std::less<>> made_; ///< By the run, where only such files may change.
};

} // namespace belljar::watch
