#pragma once

#include "belljar/plan/areas.hpp"
#include "belljar/watch/hard_links.hpp"
#include "belljar/watch/view.hpp"

namespace belljar::watch {

/// What the supervisor enforces for one run.
struct Rules {
    plan::Ledgers ledgers;
    plan::Areas areas;
    /// The kernel's own rules are Landlock's, which leave metadata and truncation open.
    bool landlock = false;
    bool ledger_writes_fail = true;
    std::string project; ///< Messages give paths relative to it.
};

/// A trapped call with its names resolved.
struct Write {
    pid_t pid = 0;
    const Trap& trap;
    const Place& first;
    const Place& second;
    bool shared_view = true;

    std::string_view operation() const;
    /// The errno with which the call fails whatever the rules say, because a name is there or is
    /// not; or 0.
    int futile() const;
    /// An open that would create its file, and only reads one that exists.
    bool only_reads() const;
};

struct Verdict {
    int error = 0;    ///< 0: the call goes on to the kernel.
    std::string path; ///< If not empty, a rule forbids writing this, and that is worth reporting.
    std::string rule;
    bool ledger = false;
};

class Rulebook {
public:
    explicit Rulebook(Rules rules) : rules_(std::move(rules)) {}

    Verdict judge(const Write& write);

    const Rules& rules() const { return rules_; }

private:
    std::optional<Verdict> find_ledger(const Write& write);
    std::optional<Verdict> named_ledger(const Place& place) const;
    std::optional<Verdict> moved_ledger(pid_t pid, const Place& from, const Place& to) const;
    std::optional<Verdict> moved_contents(pid_t pid, const std::string& from,
                                          const std::string& to) const;
    Verdict judge_area(const Write& write, const Place& place) const;

    Rules rules_;
    HardLinks hard_links_;
};

} // namespace belljar::watch
