#include "belljar/report/loosening.hpp"

#include "belljar/plan/layout.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <array>

namespace belljar::report {
namespace {

using policy::Policy;
using Loosenings = std::vector<Loosening>;

std::string_view key_of(plan::Kind kind) {
    constexpr std::array keys{"write",       "outputs",   "private", "hide",
                              "the default", "read_only", "no rule", "protect"};
    return keys.at(static_cast<std::size_t>(kind));
}

/// Paths that stand for all that a row matches. A glob matches itself, but so might a narrower one,
/// such as a? for a*. The second path is too long and too deep for that.
std::array<std::string, 2> samples_of(const plan::Row& row) {
    std::string stretched = row.file.path;
    for (const std::string_view part : sys::split(row.glob, '/')) {
        stretched += part.empty() ? "" : "/";
        for (const char letter : part) {
            stretched += letter != '*'  ? std::string(1, letter)
                         : part == "**" ? "*/*/*"
                                        : "********";
        }
    }
    return {sys::normal_path(row.text()), sys::normal_path(stretched)};
}

class TableComparison {
public:
    TableComparison(const Policy& before, const Policy& after, const host::Caller& caller)
        : before_(plan::lay_out(before, caller, host::real_disk())),
          after_(plan::lay_out(after, caller, host::real_disk())), project_(after.project) {}

    /// A verdict can change only where some row of either table starts.
    void add_to(Loosenings& found) const {
        for (const plan::Table* table : {&after_.table, &before_.table}) {
            for (const plan::Row& row : table->rows()) {
                // The keys for the project and HOME are compared by name.
                if (row.role == plan::Role::none || row.role == plan::Role::git) {
                    compare_at(row, found);
                }
            }
        }
        for (const plan::Rule& rule : after_.rules) {
            const auto covers = [&](const plan::Rule& old) {
                return old.kind == rule.kind &&
                       (old.glob.empty()
                            ? sys::is_within(rule.file.path, old.file.path)
                            : old.file.path == rule.file.path && old.glob == rule.glob);
            };
            if (rule.kind == policy::PathClass::show &&
                std::ranges::none_of(before_.rules, covers)) {
                found.push_back(
                    {shown({.file = rule.file, .glob = rule.glob}) + " is now under show",
                     rule.origin});
            }
        }
    }

private:
    std::string shown(const plan::Row& row) const {
        return fmt::format("{}{}", sys::short_path(row.text(), project_),
                           row.directory && !row.text().ends_with('/') ? "/" : "");
    }

    void compare_at(const plan::Row& row, Loosenings& found) const {
        const plan::Shape shape = row.directory ? plan::Shape::directory : plan::Shape::file;
        for (const std::string& path : samples_of(row)) {
            const plan::Row& was = row_of(before_.table.decide(plan::Question{path, shape}));
            const plan::Row& is = row_of(after_.table.decide(plan::Question{path, shape}));
            const bool revealed = before_.table.seen_by(path, shape).kind == plan::Kind::hide &&
                                  after_.table.seen_by(path, shape).kind != plan::Kind::hide;
            // A rule that has gone may have held back looser ones that reach beneath it.
            const auto held_back = [&](const plan::Row& other) {
                return other.kind < was.kind && other.role == plan::Role::none &&
                       (!row.glob.empty() || other.origin.layer == policy::Layer::preset);
            };
            if (is.kind < was.kind || revealed ||
                (is.kind == plan::Kind::unlisted && was.kind < is.kind && was.is_users() &&
                 after_.table.beneath(row.file.path, held_back) != nullptr)) {
                const bool excused = was.kind >= plan::Kind::unlisted && !is.is_real() &&
                                     is.kind < plan::Kind::unlisted;
                found.push_back(
                    {fmt::format("{} was under {}, and is under {}{}", shown(row),
                                 key_of(revealed ? plan::Kind::hide : was.kind), key_of(is.kind),
                                 excused ? ": a write no longer fails its test" : ""),
                     is.origin});
                return;
            }
        }
    }

    plan::Layout before_;
    plan::Layout after_;
    std::string project_;
};

/// `values` has the key's values with their words, from the strictest to the loosest.
template <class T>
void compare_key(std::string_view key, const policy::Choice<T>& before,
                 const policy::Choice<T>& after,
                 std::initializer_list<std::pair<T, std::string_view>> values, Loosenings& found) {
    const auto* was =
        std::ranges::find(values, before.value, &std::pair<T, std::string_view>::first);
    const auto* is = std::ranges::find(values, after.value, &std::pair<T, std::string_view>::first);
    if (is > was) {
        found.push_back(
            {fmt::format("{} was {}, and is {}", key, was->second, is->second), after.origin});
    }
}

void compare_keys(const Policy& before, const Policy& after, Loosenings& found) {
    using namespace policy;
    compare_key("paths.project", before.project_access, after.project_access,
                {{Project::protect, "protect"}, {Project::write, "write"}}, found);
    compare_key(
        "paths.home", before.home, after.home,
        {{Home::empty, "empty"}, {Home::read_only, "read-only"}, {Home::private_, "private"}},
        found);
    compare_key(
        "run.network", before.network, after.network,
        {{Network::private_, "private"}, {Network::listed, "listed"}, {Network::host, "host"}},
        found);
    compare_key("run.on_ledger_write", before.on_ledger_write, after.on_ledger_write,
                {{OnLedgerWrite::fail, "fail"}, {OnLedgerWrite::warn, "warn"}}, found);
    compare_key("run.on_discarded_write", before.on_discarded_write, after.on_discarded_write,
                {{OnDiscardedWrite::fail, "fail"}, {OnDiscardedWrite::note, "note"}}, found);
    for (const auto& [key, member] : {std::pair("run.per_test", &Policy::per_test),
                                      std::pair("run.runner_hooks", &Policy::runner_hooks),
                                      std::pair("run.pytest_plugin", &Policy::pytest_plugin),
                                      std::pair("run.wrap_pytest", &Policy::wrap_pytest)}) {
        compare_key(key, before.*member, after.*member, {{true, "true"}, {false, "false"}}, found);
    }
}

void compare_lists(const Policy& before, const Policy& after, Loosenings& found) {
    // Some variables are passed only by name, so a pattern does not stand for the names it fits.
    const auto lacks = [](const std::vector<policy::NameRule>& rules, const std::string& name) {
        return std::ranges::count(rules, name, &policy::NameRule::name) == 0;
    };
    for (const auto& [key, member] :
         {std::pair("env.pass", &Policy::pass), std::pair("audit.ignore", &Policy::audit_ignore)}) {
        for (const policy::NameRule& rule : after.*member) {
            if (lacks(before.*member, rule.name)) {
                found.push_back({fmt::format("{} has gained {}", key, rule.name), rule.origin});
            }
        }
    }
    // A variable that is required is passed too.
    for (const policy::NameRule& rule : after.require) {
        if (lacks(before.require, rule.name) && lacks(before.pass, rule.name)) {
            found.push_back({"env.require has gained " + rule.name, rule.origin});
        }
    }
    for (const policy::Address& address : after.connect) {
        const auto covers = [&](const policy::Address& old) {
            return old.host == address.host && (old.port == 0 || old.port == address.port);
        };
        if (const auto& [host, port, origin] = address;
            std::ranges::none_of(before.connect, covers)) {
            found.push_back({fmt::format("run.connect has gained {}{}", host,
                                         port == 0 ? "" : fmt::format(", port {}", port)),
                             origin});
        }
    }
}

} // namespace

Loosenings loosenings(const Policy& before, const Policy& after, const host::Caller& caller) {
    Loosenings found;
    compare_keys(before, after, found);
    TableComparison(before, after, caller).add_to(found);
    compare_lists(before, after, found);
    return found;
}

} // namespace belljar::report
