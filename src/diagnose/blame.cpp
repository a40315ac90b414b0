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
/// Half of one in 10,000, since the test is made anew after each run.
constexpr double significance = 5e-5;

/// Whether each of the first confirmations should flip the verdict. It has no period, so a command
/// that fails every second or third time cannot keep step.
constexpr std::array opening{true, false, false, true, false, true};

/// Each bisection gives chance more ways to fit, and so calls for more confirmation.
std::uint64_t run_limit(std::size_t suspects, std::size_t bisections) {
    const std::uint64_t steps = std::bit_width(std::max<std::size_t>(suspects, 128) - 1);
    return 8 + bisections * (steps + 5);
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
    CauseSearch(const Search& search, const Trial& fails) : search_(search), fails_(fails) {}

    Blame conclude() {
        using enum Blame::Kind;
        clean_failed_ = run({});
        const bool ends_differ = run(search_.suspects) != clean_failed_;
        if (ends_differ) {
            find_causes();
        }
        if (!causes_.empty()) {
            confirm();
        }
        for (std::uint64_t step = 2; causes_.empty() && step < 2 * runs_each_way; ++step) {
            run(step % 2 == 0 ? search_.suspects : Subset());
        }
        if (flaky_) {
            return {.kind = flaky, .flaky = *flaky_};
        }
        if (stopped_ || !causes_.empty()) {
            return {stopped_ || too_rare_ ? unconfirmed : found, causes_, more_causes_};
        }
        return {ends_differ ? too_many : clean_failed_ ? fails_both_ways : passes_both_ways};
    }

private:
    bool over() const { return stopped_ || flaky_; }

    /// Returns whether the command failed. Once the search is over, it runs nothing.
    bool run(const Subset& on) {
        if (over()) {
            return false;
        }
        const std::optional<bool> failed = fails_(on);
        if (!failed) {
            stopped_ = true;
            return false;
        }
        seen_[on].add(*failed);
        total_.add(*failed);
        if (seen_[on].mixed() && (on.empty() || !search_.by_chance)) {
            flaky_ = on;
        }
        return *failed;
    }

    /// Whether the verdict differs from the clean one. Runs only what has not been run yet.
    bool flips(const Subset& on) {
        if (seen_[on].runs == 0) {
            run(on);
        }
        return !over() && (seen_[on].failures > 0) != clean_failed_;
    }

    void find_causes() {
        do {
            const auto [cause, bisections] =
                minimise(rest_, [this](const Subset& on) { return flips(on); });
            bisections_ += bisections;
            if (cause.empty()) {
                return;
            }
            causes_.push_back(cause);
            rest_.suspects = without(rest_.suspects, cause);
            more_causes_ = flips(rest_.suspects);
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
        const std::uint64_t limit = run_limit(search_.suspects.size(), bisections_);
        for (std::size_t step = 0; !over(); ++step) {
            if (seen_[causes_.front()].mixed()) {
                confirm_by_chance(causes_.front());
                return;
            }
            // Equal numbers of passes and failures are the hardest for any coin to give.
            bool flip = (2 * total_.failures < total_.runs) != clean_failed_;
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

    const Search& search_;
    const Trial& fails_;
    bool clean_failed_ = false;

    std::map<Subset, RunCount> seen_;
    RunCount total_;
    std::optional<Subset> flaky_;
    bool stopped_ = false;
    bool too_rare_ = false;

    std::vector<Subset> causes_;
    std::size_t bisections_ = 0;
    Search rest_ = search_; ///< The suspects that are in no cause.
    bool more_causes_ = false;
};

} // namespace

Blame blame(const Search& search, const Trial& fails) {
    return CauseSearch(search, fails).conclude();
}

} // namespace belljar::diagnose
