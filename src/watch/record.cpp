#include "belljar/watch/record.hpp"

#include "belljar/policy/known.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/watch/names.hpp"

#include <algorithm>

namespace belljar::watch {
namespace {

/// Whether the write makes a temporary file or directory, whose name no other run will use.
/// Programs also make ~/.ssh and the like as mkdtemp would, so a directory's name has to show it.
bool is_made_up(const Write& write) {
    const std::string_view name = sys::base_name(write.first.path);
    if (write.kind() == Kind::make_directory) {
        // Rust's tempfile leaves its directories open to other users.
        return (write.is_like_mkstemp() || name.starts_with(".tmp")) && looks_random(name, true);
    }
    return (write.is_like_mkstemp() && could_be_drawn(name)) ||
           (write.makes_draft() && looks_random(name, write.trap.has_flags(O_RDWR)));
}

} // namespace

Record::Record(const plan::Restrictions& rules, std::optional<std::string> test)
    : rules_(rules), test_(std::move(test)), known_(rules.known, rules.learning) {
    known_.running(test_.value_or(""));
}

KnownWrites::Names Record::names_in_list(std::vector<std::string> known_as) const {
    known_as.resize(std::max<std::size_t>(known_as.size(), 2));
    std::ranges::replace(known_as, std::string(), test_.value_or(""));
    KnownWrites::Names names(known_as.begin(), known_as.end() - 1);
    std::ranges::transform(known_as, std::back_inserter(names), policy::as_former);
    return names;
}

bool Record::is_known(Actor& actor, const std::string& path, Change change) {
    return !known_.is_empty() &&
           known_.excuses(names_in_list(actor.known_as()), spell(path), change);
}

bool Record::is_covered(Actor& actor, const std::string& path) {
    return !rules_.known.all().empty() &&
           known_.covers(names_in_list(actor.known_as()), spell(path));
}

bool Record::is_known_beside(Actor& actor, const std::string& path) {
    return !known_.is_empty() && known_.lists_beside(names_in_list(actor.known_as()), spell(path));
}

void Record::add(Attempt attempt, bool personal, Actor* actor) {
    attempt.test = attempt.test ? attempt.test : test_;
    const KnownWrites::Names test = names_in_list(attempt.known_as);
    // A host's address changes, so it goes by its name, unless the list has the address itself.
    const bool by_name = !attempt.host.empty() && !known_.lists(test, spell(attempt.path));
    const std::string target = spell(by_name ? attempt.allow.front() : attempt.path);
    attempt.known = attempt.ledger && !personal && known_.excuses(test, target, attempt.change);
    if (attempt.known) {
        known_.meet(test, target, attempt.change);
    }
    attempt.fails_run = attempt.ledger && !attempt.known && (personal || rules_.ledger_writes_fail);
    // An audit is to see the whole suite, and a failed fixture would keep tests from running.
    const bool audited = attempt.shadowed && !rules_.table.shadowed_project.empty();
    if (attempt.fails_run && actor != nullptr && !audited) {
        actor->tell(describe(attempt, rules_.project) + '\n');
    }
    blocked_.add(std::move(attempt));
}

void Record::add_discarded(const Write& write, const Place& place, const plan::Row& row,
                           Actor& actor) {
    // Semaphores and shared memory outlast no restart. A directory may only lead to a cache.
    if (sys::is_within(place.path, "/dev/shm") ||
        (write.kind() == Kind::make_directory &&
         rules_.table.rooted_beneath(place.path, [](const plan::Row&) { return true; }) !=
             nullptr)) {
        return;
    }
    for (std::string_view above = place.path; above != "/"; above = sys::parent_path(above)) {
        if (made_up_.contains(above)) {
            if (write.trap.action == Action::remove && above == place.path) {
                made_up_.erase(place.path);
            }
            return;
        }
    }
    if (is_made_up(write)) {
        made_up_.insert(place.path);
        return;
    }
    Attempt attempt = actor.attempt(place.path, write.operation());
    attempt.test = attempt.test ? attempt.test : test_;
    attempt.rule = row.origin.text;
    attempt.shadowed = true;
    attempt.change = write.change();
    discarded_.add(attempt);
    if (rules_.discarded_writes_fail) {
        attempt.ledger = true;
        attempt.cause = Cause::no_rule;
        add(std::move(attempt), false, &actor);
    }
}

void Record::add_provisional(Attempt attempt, bool excused) {
    const std::string path = attempt.path;
    provisional_[path] = {std::move(attempt), excused};
}

void Record::settle_provisional(const std::string& path, const std::string& target) {
    if (auto node = provisional_.extract(path)) {
        auto& [attempt, excused] = node.mapped();
        if (!excused && (target.empty() || sys::parent_path(target) != sys::parent_path(path))) {
            add(std::move(attempt), false, nullptr);
        }
    }
}

void Record::note(Severity severity, std::string text) {
    constexpr std::size_t most = 20;
    if (notes_.size() < most && std::ranges::count(notes_, text, &Note::text) == 0) {
        notes_.push_back({severity, std::move(text)});
    }
}

Findings Record::finish() {
    for (auto& [path, left] : std::exchange(provisional_, {})) {
        add(std::move(left.first), false, nullptr);
    }
    Findings findings = blocked_.take();
    Findings discarded = discarded_.take();
    findings.discarded = std::move(discarded.blocked);
    known_.report(findings);
    append(findings.notes, discarded.notes);
    append(findings.notes, notes_);
    return findings;
}

} // namespace belljar::watch
