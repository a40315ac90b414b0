#include "belljar/plan/plan.hpp"

#include "belljar/plan/stages.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <climits>

namespace belljar::plan {
namespace {

using host::FileType;

/// The pipe that make names in MAKEFLAGS, if the policy passes that.
std::vector<int> jobserver_fds(const Variables& environment) {
    constexpr std::string_view option = "--jobserver-auth=";
    std::vector<int> fds;
    const auto flags = environment.find("MAKEFLAGS");
    if (flags == environment.end()) {
        return fds;
    }
    for (const std::string_view word : sys::split(flags->second.value, ' ')) {
        if (!word.starts_with(option)) {
            continue;
        }
        for (const std::string_view part : sys::split(word.substr(option.size()), ',')) {
            if (const auto fd = sys::parse_number(part); fd && *fd > 2 && *fd <= INT_MAX) {
                fds.push_back(static_cast<int>(*fd));
            }
        }
    }
    return fds;
}

/// Advice for an argument, such as --junitxml=/tmp/r.xml, that would not mean what it does outside.
std::optional<std::string> lost_argument(std::string_view word, const Plan& plan,
                                         const Inputs& in) {
    const bool is_option = word.starts_with('-');
    if (is_option) {
        word.remove_prefix(word.starts_with("--") ? word.find('=') + 1
                                                  : std::min<size_t>(2, word.size()));
    }
    if (const std::size_t colon = word.find(":/");
        colon != word.npos && word.find("://") != colon) {
        word.remove_prefix(colon + 1);
    }
    if (!(word.starts_with('/') || word.starts_with("../")) || word.find('\n') != word.npos) {
        return std::nullopt;
    }
    const host::Resolved file = in.disk.resolve(sys::join_path(in.caller.directory, word));
    const Area& area = plan.areas.at(file.path);
    const bool missing = file.type == FileType::missing;
    // A plain argument that exists and can be seen is more likely to be read than written.
    const bool hidden = area.access == Access::empty && area.file.path != file.path;
    if (!hidden && !(area.access == Access::discard && (missing || is_option))) {
        return std::nullopt;
    }
    const std::string_view keep =
        !missing || looks_like_file(file.path) ? file.path : sys::parent_path(file.path);
    return fmt::format("{}{}; to keep it, add --write {}", file.path,
                       hidden && !missing
                           ? " is hidden from this run"
                           : " is private to this run, so what is written there is discarded",
                       sys::shell_quote(keep));
}

void hint_at_lost_arguments(Plan& plan, const Inputs& in) {
    for (std::size_t i = 1; i < in.command.size() && !in.options.throwaway; ++i) {
        if (auto hint = lost_argument(in.command[i], plan, in)) {
            plan.note(Severity::hint, std::move(*hint));
            return;
        }
    }
}

Result<> fit_to_backend(Plan& plan, const std::vector<Rule>& rules, const Inputs& in) {
    const bool mounts = in.site.backend == Backend::namespaces;
    if (in.policy.network.value == policy::Network::private_) {
        plan.private_network = mounts;
        if (!mounts) {
            if (auto refused = refuse(
                    plan, in,
                    fmt::format(
                        "The network is not private ({}): that needs the namespaces backend.",
                        in.policy.network.origin.text),
                    "`belljar doctor` says how to get it; --network host goes without.");
                !refused) {
                return refused;
            }
        }
    }
    if (in.site.backend == Backend::none) {
        plan.note(Severity::warning,
                  "No file or ledger is protected: this host has nothing to enforce with. "
                  "Only the environment and the private directories apply (--best-effort).");
        return {};
    }
    lay_out(plan, rules, in);
    if (mounts) {
        fit_to_namespaces(plan, rules, in);
    } else {
        fit_to_landlock(plan, in);
    }
    return decide_watch(plan, in);
}

/// With no overlay on HOME, tools need another place for their caches.
bool home_is_read_only(const Inputs& in) {
    return in.site.backend == Backend::landlock ||
           in.policy.home.value == policy::Home::read_only ||
           (!in.site.no_overlay.empty() && !in.caller.home.empty() &&
            in.site.no_overlay.contains(in.disk.resolve(in.caller.home).path));
}

} // namespace

std::string_view name_of(Backend backend) {
    switch (backend) {
    case Backend::namespaces: return "namespaces";
    case Backend::landlock: return "landlock";
    case Backend::none: return "none";
    }
    return {};
}

Result<> refuse(Plan& plan, const Inputs& inputs, const std::string& shortfall,
                std::string_view remedy) {
    if (!inputs.options.best_effort) {
        return fail(fmt::format("refusing to run with less protection than was asked for\n{}\n{} "
                                "--best-effort runs as it is.",
                                shortfall, remedy));
    }
    plan.note(Severity::warning, shortfall);
    return {};
}

Result<Plan> make_plan(const Inputs& inputs) {
    const bool private_home = inputs.site.backend != Backend::namespaces &&
                              inputs.policy.home.value == policy::Home::empty;
    auto environment = make_environment(
        inputs.policy, inputs.caller, inputs.options,
        {inputs.site.directories, inputs.site.terminal, home_is_read_only(inputs), private_home});
    if (!environment) {
        return failure(environment);
    }
    Rules rules = expand_rules(inputs.policy, inputs.caller, inputs.disk);

    Plan plan;
    plan.environment = std::move(*environment);
    plan.keep_fds = jobserver_fds(plan.environment);
    plan.ledgers = Ledgers(rules.rules);
    plan.notes = inputs.policy.notes;
    for (const std::string& sentence : rules.skipped) {
        plan.note(Severity::gap, sentence);
    }
    if (const Ledger* ledger = plan.ledgers.covering(inputs.site.directories.root)) {
        return fail(fmt::format(
            "{}: the ledger {} holds the run's private directories; protect something narrower",
            ledger->origin, ledger->pattern()));
    }
    if (auto fitted = fit_to_backend(plan, rules.rules, inputs); !fitted) {
        return failure(fitted);
    }
    hint_at_lost_arguments(plan, inputs);
    return plan;
}

} // namespace belljar::plan
