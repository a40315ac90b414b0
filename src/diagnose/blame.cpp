#include "belljar/diagnose/blame.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <map>

namespace belljar::diagnose {
namespace {

constexpr std::size_t most_causes = 3;
constexpr std::uint64_t runs_each_way = 5;
constexpr std::uint64_t clean_runs_for_chance = 20;
constexpr std::uint64_t most_repeats = 40;
constexpr double significance = 1e-4;

/// Whether each of the first confirmations should flip the verdict. It has no period, so a command
/// that fails every second or third time cannot keep step.
constexpr std::array opening{true, false, false, true, false, true};

std::uint64_t run_limit(std::size_t suspects, std::size_t blamed) {
    const std::uint64_t bisection = std::bit_width(std::max<std::size_t>(suspects, 128) - 1);
    return 8 + blamed * (bisection + 5);
}

/// Fisher's exact test: how likely it is that all the failures fall on the cause's runs, if the
/// cause does nothing. It holds however often the command fails by chance.
double by_chance(const RunCount& cause, std::uint64_t clean_passes) {
    double chance = 1;
    for (std::uint64_t drawn = 0; drawn < cause.failures; ++drawn) {
        chance *= static_cast<double>(cause.runs - drawn) /
                  static_cast<double>(cause.runs + clean_passes - drawn);
    }
    return chance;
}

class CauseSearch {
public:
    CauseSearch(const Search& search, FirstRuns first, const Question& fails)
        : search_(search), first_(first), fails_(fails) {
        record({}, first.clean_failed);
        record(search.suspects, first.caller_failed);
    }

    Blame conclude() {
        if (first_.clean_failed != first_.caller_failed && !over()) {
            find_causes();
        }
        if (causes_.empty()) {
            repeat_both_ends();
        } else {
            confirm();
        }
        while (flaky_ && !stopped_ && seen_[*flaky_].runs < runs_to_count_flakiness) {
            run(*flaky_);
        }
        return summary();
    }

private:
    bool over() const { return stopped_ || flaky_; }

    void record(const Subset& on, bool failed) {
        RunCount& count = seen_[on];
        count.add(failed);
        total_.add(failed);
        if (count.mixed() && !flaky_ && (on.empty() || !search_.by_chance)) {
            flaky_ = on;
        }
    }

    void run(const Subset& on) {
        if (const auto failed = fails_(on)) {
            record(on, *failed);
        } else {
            stopped_ = true;
        }
    }

    /// Whether the verdict differs from the clean one. Runs only what has not been run yet.
    std::optional<bool> flips(const Subset& on) {
        if (!over() && !seen_.contains(on)) {
            run(on);
        }
        if (over()) {
            return {};
        }
        return (seen_[on].failures > 0) != first_.clean_failed;
    }

    /// Where one switch can undo another, the minimiser may keep a switch that is not needed.
    Subset prune(Subset cause) {
        for (std::size_t index = 0; index < cause.size();) {
            Subset smaller = without(cause, {cause[index++]});
            if (flips(smaller).value_or(false)) {
                cause = std::move(smaller);
                index = 0;
            }
        }
        return cause;
    }

    void find_causes() {
        rest_ = search_;
        do {
            const auto cause = minimise(rest_, [this](const Subset& on) { return flips(on); });
            if (!cause) {
                return;
            }
            blamed_ += cause->size();
            causes_.push_back(prune(*cause));
            rest_.suspects = without(rest_.suspects, causes_.back());
            more_causes_ = flips(rest_.suspects).value_or(false);
        } while (more_causes_ && causes_.size() < most_causes);
    }

    const Subset& least_run(const std::vector<Subset>& experiments) {
        return *std::ranges::min_element(experiments, {},
                                         [this](const Subset& on) { return seen_[on].runs; });
    }

    void confirm() {
        std::vector<Subset> flipping = causes_;
        std::vector<Subset> harmless;
        (more_causes_ ? flipping : harmless).push_back(rest_.suspects);
        for (const Subset& cause : causes_) {
            for (const std::size_t member : cause) {
                harmless.push_back(without(cause, {member}));
            }
        }
        const std::uint64_t limit = run_limit(search_.suspects.size(), blamed_);
        for (std::size_t step = 0; !over(); ++step) {
            if (seen_[causes_.front()].mixed()) {
                confirm_by_chance(causes_.front());
                return;
            }
            // Equal numbers of passes and failures are the hardest for any coin to give.
            bool flip = (2 * total_.failures < total_.runs) != first_.clean_failed;
            if (step < opening.size()) {
                flip = opening[step];
            } else if (seen_[least_run(harmless)].runs < 2) {
                flip = false;
            } else if (seen_[least_run(flipping)].runs < 2) {
                flip = true;
            } else if (total_.runs >= limit) {
                return;
            }
            run(least_run(flip ? flipping : harmless));
        }
    }

    void confirm_by_chance(const Subset& cause) {
        const RunCount& count = seen_[cause];
        const RunCount& clean = seen_[{}];
        while (!over() && (clean.runs < clean_runs_for_chance ||
                           by_chance(count, clean.runs) > significance)) {
            // Fewer than one failure in six will not become significant in the repeats allowed.
            if (count.runs >= most_repeats || count.runs > 6 * (count.failures + 1)) {
                too_rare_ = true;
                return;
            }
            const bool needs_control =
                clean.runs <
                std::max(count.runs + 10, std::min(4 * count.runs, clean_runs_for_chance));
            run(needs_control ? Subset() : cause);
        }
    }

    void repeat_both_ends() {
        for (std::uint64_t step = 2; step < 2 * runs_each_way && !over(); ++step) {
            run(step % 2 == 0 ? search_.suspects : Subset());
        }
    }

    Blame::Kind kind() const {
        using enum Blame::Kind;
        if (over()) {
            return flaky_ ? flaky : stopped;
        }
        if (first_.clean_failed == first_.caller_failed) {
            return first_.clean_failed ? fails_both_ways : passes_both_ways;
        }
        if (too_rare_) {
            return too_rare;
        }
        return causes_.empty() ? too_many : found;
    }

    Blame summary() {
        Blame result{.kind = kind(), .clean = seen_[{}], .caller = seen_[search_.suspects]};
        if (flaky_) {
            result.flaky = seen_[*flaky_];
            return result;
        }
        for (const Subset& cause : causes_) {
            result.causes.push_back({cause, seen_[cause]});
        }
        result.more_causes = more_causes_;
        return result;
    }

    const Search& search_;
    FirstRuns first_;
    const Question& fails_;

    std::map<Subset, RunCount> seen_;
    RunCount total_;
    std::optional<Subset> flaky_;
    bool stopped_ = false;
    bool too_rare_ = false;

    std::vector<Subset> causes_;
    std::size_t blamed_ = 0;
    Search rest_; ///< The switches that are in no cause.
    bool more_causes_ = false;
};

} // namespace

Blame blame(const Search& search, FirstRuns first, const Question& fails) {
    return CauseSearch(search, first, fails).conclude();
}

} // namespace belljar::diagnose
