#include "belljar/report/explanation.hpp"

#include "belljar/report/messages.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::report {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string section(std::string_view title, const Rows& rows) {
    return rows.empty() ? "" : fmt::format("\n{}\n{}", title, table(rows, "  "));
}

/// The private directories have another name in each run.
std::string without_run_name(std::string text, const std::string& root) {
    constexpr std::string_view name = "<private>";
    for (std::size_t at = 0; (at = text.find(root, at)) != std::string::npos; at += name.size()) {
        text.replace(at, root.size(), name);
    }
    return text;
}

Rows summary(const policy::Policy& policy, const sandbox::Built& built) {
    const bool fails = policy.on_ledger_write.value == policy::OnLedgerWrite::fail;
    return {
        {"policy", policy.file.empty() ? "none" : policy.file},
        {"project", policy.project},
        {"presets", policy.presets.empty() ? "none" : sys::join(policy.presets, ", ")},
        {"backend", std::string(name_of(built.plan.backend))},
        {"supervisor", built.plan.watch ? "on" : "off"},
        {"network",
         fmt::format("{} ({})",
                     built.plan.private_network ? "private"
                     : built.plan.watch && policy.network.value == policy::Network::listed
                         ? "listed"
                         : "host",
                     policy.network.origin.text)},
        {"timeout",
         fmt::format("{} ({})",
                     policy.timeout.value ? sys::format_duration(*policy.timeout.value) : "none",
                     policy.timeout.origin.text)},
        {"ledger write",
         fmt::format("{} ({})", fails ? "fail" : "warn", policy.on_ledger_write.origin.text)},
    };
}

Rows environment(const sandbox::Request& request, const sandbox::Built& built) {
    Rows rows;
    for (const auto& [name, variable] : built.plan.environment) {
        const std::string value = without_run_name(variable.value, built.plan.directories.root);
        rows.push_back({variable.inherited ? "pass" : "set",
                        variable.inherited ? name : fmt::format("{}={}", name, value),
                        variable.origin});
    }
    for (const policy::NameRule& rule : request.policy.pass) {
        if (rule.origin.layer >= policy::Layer::file && !plan::is_glob(rule.name) &&
            request.caller->variable(rule.name) == nullptr) {
            rows.push_back({"pass", rule.name + " (not set here)", rule.origin.text});
        }
    }
    return rows;
}

Rows withheld(const host::Caller& caller, const plan::Plan& plan) {
    constexpr std::size_t width = 90;
    Rows rows;
    for (const std::string& name : plan::withheld(caller, plan.environment)) {
        if (rows.empty() || rows.back()[0].size() + name.size() > width) {
            rows.push_back({name});
        } else {
            rows.back()[0] += ' ' + name;
        }
    }
    return rows;
}

std::string_view name_of(plan::Kind kind) {
    constexpr std::array names{"write", "output",    "private", "hide",
                               "empty", "read-only", "refuse",  "protect"};
    return names.at(static_cast<std::size_t>(kind));
}

Rows connections(const plan::Plan& plan) {
    Rows rows;
    for (const policy::Address& address : plan.reachable) {
        const bool any_port = address.port == 0 && address.host.find_first_of("/@") != 0;
        rows.push_back({address.host,
                        any_port            ? "any port"
                        : address.port == 0 ? ""
                                            : fmt::format("port {}", address.port),
                        address.origin.text});
    }
    return rows;
}

/// The table, row by row. A row that another overrules at its own path says so.
Rows paths(const plan::Plan& plan) {
    if (plan.backend == plan::Backend::none) {
        return {};
    }
    Rows rows;
    for (const plan::Row& row : plan.table.rows()) {
        std::string origin = row.origin.text;
        const plan::Row& winner = row_of(plan.table.decide(row.file));
        const bool overruled =
            row.glob.empty() ? winner.kind != row.kind : winner.kind == plan::Kind::protect;
        if (overruled && row.kind != plan::Kind::protect &&
            !(row.directory && row.file.type == host::FileType::regular)) {
            origin +=
                fmt::format(" (overruled by {} {})", name_of(winner.kind), winner.origin.text);
        }
        const bool slash = row.directory && row.glob.empty();
        rows.push_back({std::string(name_of(row.kind)),
                        without_run_name(row.text(), plan.directories.root) + (slash ? "/" : ""),
                        origin});
    }
    for (const plan::Copy& copy : plan.copies) {
        rows.push_back({"copy", copy.original.path, "shown"});
    }
    std::stable_sort(rows.begin(), rows.end(),
                     [](const auto& a, const auto& b) { return a[1] < b[1]; });
    return rows;
}

} // namespace

std::string explain(const sandbox::Request& request, const sandbox::Built& built) {
    Rows gaps;
    for (const Note& note : built.outcome.notes) {
        if (note.is_gap()) {
            gaps.push_back({note.text});
        }
    }
    return table(summary(request.policy, built), "") +
           section("Environment", environment(request, built)) +
           section("Withheld", withheld(*request.caller, built.plan)) +
           section(
               "Paths (protect wins; then a policy's row over a preset's; then the most specific)",
               paths(built.plan)) +
           section("Connections (besides the run's own listeners)", connections(built.plan)) +
           section("Gaps", gaps);
}

} // namespace belljar::report
