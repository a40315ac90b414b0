#include "belljar/plan/stages.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

using host::FileType;

constexpr int abi_with_truncate = 3;

bool needs_supervisor(const Area& area) { return area.by_name && area.needed; }

bool is_open(const Area& area) { return area.access == Access::write || area.by_name; }

/// Whether mounts or Landlock alone keep every write from the real ledger.
bool is_covered(const Ledger& ledger, const Plan& plan, const Inputs& in) {
    if (ledger.type == FileType::channel || ledger.type == FileType::device ||
        (in.site.backend == Backend::landlock && in.site.landlock_abi < abi_with_truncate) ||
        is_open(plan.areas.at(ledger.path))) {
        return false;
    }
    return plan.areas.find_beneath(ledger.path, [&](const Area& area) {
        return is_open(area) && plan.ledgers.beneath(area.file.path) != nullptr;
    }) == nullptr;
}

Result<> go_unwatched(Plan& plan, const Inputs& in) {
    const bool chosen = in.options.watch == false;
    const std::string cause = chosen ? "--no-watch was given"
                                     : "another program holds this process tree's one seccomp "
                                       "listener, or the kernel has none";
    const std::string_view remedy = chosen ? "Leave out --no-watch." : "Run belljar outside it.";
    for (const Ledger& ledger : plan.ledgers.all()) {
        if (ledger.type == FileType::link || is_covered(ledger, plan, in)) {
            continue;
        }
        const std::string name = fmt::format("{} ({})", ledger.pattern(), ledger.origin);
        if (chosen && in.site.backend == Backend::namespaces && ledger.glob.empty() &&
            ledger.type == FileType::regular) {
            plan.areas.add({in.disk.resolve(ledger.path),
                            Access::protect,
                            {policy::Layer::file, ledger.origin}});
            plan.note(Severity::warning,
                      fmt::format("Only a mount protects {}; that does not cover its side "
                                  "files, or outlast its rotation.",
                                  name));
        } else if (auto refused = refuse(
                       plan, in,
                       fmt::format(
                           "The ledger {} is not protected: it needs the supervisor, and {}.", name,
                           cause),
                       remedy);
                   !refused) {
            return refused;
        }
    }
    for (const auto& [path, area] : plan.areas.all()) {
        if (!area.by_name || area.access == Access::protect) {
            continue;
        }
        const std::string name = fmt::format("{} ({})", path, area.origin.text);
        if (!area.needed) {
            plan.note(Severity::gap,
                      name + " is writable: only the supervisor could make it read-only, "
                             "and --watch turns that on.");
        } else if (auto refused =
                       refuse(plan, in,
                              fmt::format("{} is not read-only: that needs the supervisor, and {}.",
                                          name, cause),
                              remedy);
                   !refused) {
            return refused;
        }
    }
    if (!plan.ledgers.empty()) {
        const std::string sentence = fmt::format("Attempts to write a ledger go unreported, and "
                                                 "hard links and sockets are not guarded: {}.",
                                                 cause);
        plan.note(chosen ? Severity::gap : Severity::warning, sentence);
    }
    if (in.site.backend == Backend::landlock) {
        plan.note(Severity::gap, fmt::format("Landlock does not block changes to a file's mode, "
                                             "owner, times or attributes{}; the "
                                             "supervisor would.",
                                             in.site.landlock_abi < abi_with_truncate
                                                 ? ", or on this kernel truncation"
                                                 : ""));
    }
    return {};
}

} // namespace

Result<> decide_watch(Plan& plan, const Inputs& inputs) {
    const auto& areas = plan.areas.all();
    const bool wanted = inputs.options.watch.value_or(
        !plan.ledgers.empty() || inputs.site.observers ||
        std::any_of(areas.begin(), areas.end(),
                    [](const auto& entry) { return needs_supervisor(entry.second); }));
    plan.watch = wanted && inputs.site.listener != Listener::unavailable;
    if (plan.watch) {
        return {};
    }
    if (inputs.options.watch == true) {
        if (auto refused = refuse(plan, inputs,
                                  "Nothing is watched: another program holds this process tree's "
                                  "one seccomp listener, or the kernel has none.",
                                  "Leave out --watch.");
            !refused) {
            return refused;
        }
    }
    return go_unwatched(plan, inputs);
}

} // namespace belljar::plan
