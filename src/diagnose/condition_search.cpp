#include "belljar/diagnose/condition_search.hpp"

#include "belljar/diagnose/minimise.hpp"

#include <algorithm>

namespace belljar::diagnose {
namespace {

using conditions::Variation;
using Kind = ConditionResult::Kind;

constexpr std::uint64_t first_plain_runs = 3;
constexpr std::uint64_t runs_to_call_it_red = 5;
constexpr std::uint64_t plain_runs_to_confirm = 20;
constexpr std::uint64_t plain_runs_a_round = 6;
constexpr std::uint64_t fewest_repeats = 4;
constexpr std::uint64_t most_repeats = 40;
constexpr double significance = 1e-4;
constexpr std::size_t most_named = 4;

/// Fisher's exact test: how likely it is that all the failures fall on the condition's runs, if
/// the condition does nothing. It holds however often the command fails by chance.
double by_chance(const RunCount& condition, std::uint64_t plain_passes) {
    double chance = 1;
    for (std::uint64_t drawn = 0; drawn < condition.failures; ++drawn) {
        chance *= static_cast<double>(condition.runs - drawn) /
                  static_cast<double>(condition.runs + plain_passes - drawn);
    }
    return chance;
}

/// Fewer than one failure in six will not become significant in the repeats that are allowed.
bool is_hopeless(const RunCount& condition) {
    return condition.runs >= most_repeats || condition.runs > 6 * (condition.failures + 1);
}

class ConditionSearch {
public:
    explicit ConditionSearch(CommandUnderTest& command) : command_(command) {}

    ShakeResult examine_all(const std::vector<std::string>& conditions) {
        std::vector<ConditionResult> results;
        results.reserve(conditions.size());
        run_plain_until(first_plain_runs);
        for (const std::string& condition : conditions) {
            results.push_back({condition});
            if (!over()) {
                examine(results.back());
            }
        }
        while (plain_.failures > 0 && !command_.stopped() &&
               plain_.runs < (plain_.mixed() ? runs_to_count_flakiness : runs_to_call_it_red)) {
            run_plain();
        }
        return {plain_, std::move(results)};
    }

private:
    bool over() const { return command_.stopped() || plain_.failures > 0; }

    void run_plain() {
        const bool failed = command_.run(nullptr).failed;
        if (!command_.stopped()) {
            plain_.add(failed);
        }
    }

    void run_plain_until(std::uint64_t runs) {
        while (plain_.runs < runs && !over()) {
            run_plain();
        }
    }

    void examine(ConditionResult& tried) {
        const std::uint64_t failures_before = command_.failures();
        const auto variations = command_.vary(tried.condition);
        if (variations) {
            tried.notes = variations->gaps;
            try_settings(tried, *variations);
        } else if (!command_.stopped()) {
            tried.kind = Kind::skipped;
            tried.notes = {variations.error().message};
        }
        // A failure that the condition cannot be blamed for may be flakiness.
        if (command_.failures() > failures_before) {
            run_plain_until(runs_to_count_flakiness);
        }
    }

    void try_settings(ConditionResult& tried, const conditions::Variations& variations) {
        std::string missed;
        bool partial = false;
        for (const Variation& setting : variations.settings) {
            const Trial trial = command_.run(&setting);
            if (command_.stopped()) {
                return;
            }
            if (trial.missed) {
                missed = *trial.missed;
            } else if (trial.failed) {
                tried = {tried.condition, Kind::unconfirmed, setting, {.runs = 1, .failures = 1}};
                if (confirm(setting, tried.count)) {
                    tried.kind = Kind::found;
                    tried.setting = narrow(
                        setting, trial.suspects.empty() ? variations.suspects : trial.suspects,
                        tried.count.mixed() ? 4 : 1);
                }
                return;
            } else {
                tried.count.add(false);
                if (trial.unreached) {
                    missed = *trial.unreached;
                    partial = true;
                }
            }
        }
        tried.kind = tried.count.runs > 0 && !partial ? Kind::passed : Kind::skipped;
        if (tried.kind == Kind::skipped) {
            tried.notes = {missed};
        }
    }

    /// Plain runs come between the repeats, so that a command that broke for good along the way,
    /// or a machine that has turned busy, is not taken for the condition's doing.
    bool confirm(const Variation& setting, RunCount& count) {
        while (!is_hopeless(count)) {
            run_plain_until(std::max(plain_.runs + 1, std::min(plain_.runs + plain_runs_a_round,
                                                               plain_runs_to_confirm)));
            if (over()) {
                return false;
            }
            const Trial trial = command_.run(&setting);
            if (over()) {
                return false;
            }
            count.add(trial.failed && !trial.missed);
            if (count.runs >= fewest_repeats && plain_.runs >= plain_runs_to_confirm &&
                by_chance(count, plain_.runs) <= significance) {
                return true;
            }
        }
        return false;
    }

    std::optional<bool> fails_within(const Variation& setting, int tries) {
        for (int attempt = 0; attempt < tries; ++attempt) {
            const Trial trial = command_.run(&setting);
            if (command_.stopped()) {
                return {};
            }
            if (trial.failed && !trial.missed) {
                return true;
            }
        }
        return false;
    }

    /// The setting with as few of the suspects as still fail, or as it is if none are found.
    Variation narrow(const Variation& whole, const std::vector<std::string>& suspects, int tries) {
        const auto with_only = [&](const Subset& chosen) {
            Variation part = whole;
            part.values.clear();
            for (const std::size_t index : chosen) {
                part.values.push_back(suspects[index]);
            }
            return part;
        };
        const Question fails = [&](const Subset& chosen) {
            return fails_within(with_only(chosen), tries);
        };
        const auto needed = minimise({indices(suspects.size()), 0, most_named}, fails);
        // The minimiser takes it on trust that all the suspects together fail.
        return needed && fails(*needed).value_or(false) ? with_only(*needed) : whole;
    }

    CommandUnderTest& command_;
    RunCount plain_;
};

} // namespace

ShakeResult search_conditions(CommandUnderTest& command,
                              const std::vector<std::string>& conditions) {
    return ConditionSearch(command).examine_all(conditions);
}

} // namespace belljar::diagnose
