#include "belljar/watch/ledgers.hpp"

#include "belljar/policy/monorepo.hpp"
#include "belljar/policy/search.hpp"
#include "belljar/sys/files.hpp"

#include <cstdio>

namespace belljar::watch {
namespace {

std::optional<Verdict> block(const plan::PathPattern* ledger, const std::string& path) {
    if (ledger == nullptr) {
        return std::nullopt;
    }
    return Verdict{EROFS, path, ledger->origin, true, ledger->personal};
}

/// Whether anything in a directory is a ledger now, or would become one by moving with it.
std::optional<Verdict> moved_contents(const plan::PathSet& ledgers, const Write& write,
                                      const std::string& from, const std::string& to) {
    if ((ledgers.beneath(from) == nullptr && ledgers.beneath(to) == nullptr) ||
        !write.is_directory(from)) {
        return std::nullopt;
    }
    for (const std::string& name : sys::list_directory(write.from_outside(from))) {
        const std::string old_name = sys::join_path(from, name);
        const std::string new_name = sys::join_path(to, name);
        for (const std::string* path : {&old_name, &new_name}) {
            if (auto verdict = block(ledgers.covering(*path), *path)) {
                return verdict;
            }
        }
        if (auto verdict = moved_contents(ledgers, write, old_name, new_name)) {
            return verdict;
        }
    }
    return std::nullopt;
}

std::optional<Verdict> moved(const plan::PathSet& ledgers, const Write& write, const Place& from,
                             const Place& to) {
    if (!from.is(S_IFDIR) || from.path.empty() || to.path.empty()) {
        return std::nullopt;
    }
    auto verdict = block(ledgers.rooted_beneath(from.path), from.path);
    return verdict ? verdict : moved_contents(ledgers, write, from.path, to.path);
}

/// As mkstemp, Python's tempfile and sed -i name their files.
bool is_temporary_name(std::string_view name) {
    name.remove_prefix(name.starts_with('.') ? 1 : 0);
    return name.starts_with("tmp") || name.starts_with("temp") || name == "lock" ||
           (name.starts_with("sed") && name.size() == sizeof "sedXXXXXX" - 1);
}

} // namespace

std::pair<const plan::PathPattern*, std::string>
find_name(const plan::PathSet& set, const Place& place, const plan::Restrictions& rules) {
    if (set.empty() || place.path.empty()) {
        return {};
    }
    if (const auto* entry = set.covering(place.path)) {
        return {entry, place.path};
    }
    std::vector<std::string> names = place.aliases;
    if (sys::is_within(place.path, rules.moved_home) && !rules.home.empty()) {
        names.push_back(rules.home + place.path.substr(rules.moved_home.size()));
    }
    for (std::string& name : names) {
        if (const auto* entry = set.covering(name)) {
            return {entry, std::move(name)};
        }
    }
    return {};
}

Ledgers::Ledgers(const plan::Restrictions& rules, const host::Caller* caller)
    : rules_(rules), caller_(caller) {
    ::clock_gettime(CLOCK_REALTIME, &began_);
}

/// Reads the policy of each directory on the way to this one, unless a write has been there before.
/// A policy that the run has written itself is a test's fixture.
void Ledgers::enter(std::string_view directory) {
    constexpr std::size_t most_remembered = 50'000;
    if (!rules_.finds_nested || caller_ == nullptr) {
        return;
    }
    if (entered_.size() > most_remembered) {
        entered_.clear();
    }
    for (; directory != rules_.project && sys::is_within(directory, rules_.project) &&
           entered_.insert(std::hash<std::string_view>()(directory)).second;
         directory = sys::parent_path(directory)) {
        struct stat status {};
        if (::stat(sys::join_path(directory, policy::policy_file_name).c_str(), &status) != 0 ||
            std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >=
                std::pair(began_.tv_sec, began_.tv_nsec)) {
            continue;
        }
        policy::Policy loaded{
            .project = rules_.project, .other_files = rules_.policy_files, .finds_nested = true};
        const policy::Policy nested =
            policy::nested_ledgers(std::string(directory), *caller_, loaded);
        const plan::ExpandedRules expanded =
            plan::expand_rules(nested, *caller_, host::real_disk());
        append(notes_, nested.notes);
        append(notes_, expanded.skipped);
        if (!expanded.rules.empty()) {
            grown_ = all();
            for (const plan::Rule& rule : expanded.rules) {
                grown_->add(rule);
            }
            grown_->add({sys::join_path(directory, policy::policy_file_name), "",
                         plan::policy_file_origin, host::FileType::regular, true});
            others_.forget();
        }
    }
}

std::optional<Verdict> Ledgers::find_in(const plan::PathSet& set, const Write& write) const {
    const Action action = write.trap.action;
    const bool makes_link = write.trap.call->operation == "symlink" ||
                            (action == Action::rename && write.first.is(S_IFLNK));
    for (const Place* place : {&write.first, &write.second}) {
        if (const auto [ledger, name] = find_name(set, *place, rules_); ledger != nullptr) {
            return block(ledger, name);
        }
        // A link that leads to a ledger is one of its ancestors, and so is one that is about to.
        if ((makes_link || (place->is(S_IFLNK) && !write.changes_inode())) &&
            !place->path.empty()) {
            if (auto verdict = block(set.rooted_beneath(place->path), place->path)) {
                return verdict;
            }
        }
    }
    if (action != Action::rename) {
        return std::nullopt;
    }
    auto verdict = moved(set, write, write.first, write.second);
    return verdict || !write.has_flags(RENAME_EXCHANGE)
               ? verdict
               : moved(set, write, write.second, write.first);
}

/// No link in a ledger leads to what was made for this run.
bool Ledgers::is_private(const Place& place) const {
    return place.path.empty() || place.is(S_IFCHR) ||
           (sys::is_within(place.path, rules_.directories.root) &&
            !sys::is_within(place.path, rules_.moved_home));
}

std::optional<Verdict> Ledgers::find(const Write& write) {
    for (const Place* place : {&write.first, &write.second}) {
        if (!place->path.empty()) {
            enter(place->is(S_IFDIR) ? place->path : sys::parent_path(place->path));
        }
    }
    if (all().empty()) {
        return std::nullopt;
    }
    auto verdict = find_in(all(), write);
    if (!verdict && !(is_private(write.first) && is_private(write.second))) {
        verdict = find_in(others_.link_targets(all()), write);
    }
    if (!verdict && write.first.exists && write.changes_inode()) {
        const plan::PathPattern* original = others_.original_of(write.first.status, all());
        verdict = original == nullptr ? std::nullopt : block(original, original->path);
    }
    return verdict;
}

bool Ledgers::could_involve(const Place& entry) {
    enter(sys::parent_path(entry.path));
    const auto is_in = [&](const plan::PathSet& set) {
        return find_name(set, entry, rules_).first != nullptr ||
               set.rooted_beneath(entry.path) != nullptr;
    };
    return is_in(all()) || (!is_private(entry) && is_in(others_.link_targets(all())));
}

std::optional<Verdict> Ledgers::find_beside(const std::string& path) const {
    const std::string_view directory = sys::parent_path(path);
    std::string_view name = sys::base_name(path);
    if (all().beneath(directory) == nullptr) {
        return std::nullopt;
    }
    // l.json.tmp, .l.json.Xy12ab and l.json~ stand for l.json.
    name.remove_prefix(name.starts_with('.') && name.size() > 1 ? 1 : 0);
    for (std::size_t end = 0; (end = name.find_first_of(".-_~", end + 1)) != name.npos;) {
        const auto* ledger = all().covering(sys::join_path(directory, name.substr(0, end)));
        if (ledger != nullptr && ledger->origin != plan::policy_file_origin &&
            (ledger->type != host::FileType::directory || !ledger->glob.empty())) {
            return block(ledger, path);
        }
    }
    // So do l.tmp and l.lock, and a name that says only that it is temporary.
    const std::string stem = std::string(name.substr(0, name.rfind('.'))) + '.';
    const bool marked = name.ends_with(".tmp") || name.ends_with(".lock") || name.ends_with(".new");
    for (const plan::PathPattern& ledger : all().all()) {
        const bool beside = ledger.glob.empty() ? ledger.type != host::FileType::directory &&
                                                      sys::parent_path(ledger.path) == directory
                                                : ledger.path == directory;
        if (beside && ledger.origin != plan::policy_file_origin &&
            (is_temporary_name(name) ||
             (marked && sys::base_name(ledger.path).starts_with(stem)))) {
            return block(&ledger, path);
        }
    }
    return std::nullopt;
}

Notes Ledgers::notes() const {
    Notes notes = notes_;
    append(notes, others_.gaps("were not followed when writes were judged"));
    return notes;
}

} // namespace belljar::watch
