#pragma once

#include "belljar/conditions/capture.hpp"
#include "belljar/conditions/variation.hpp"
#include "belljar/runners/runner.hpp"

#include <memory>

namespace belljar::conditions {

/// What a condition holds for the length of one run, and learns from it.
class Effect {
public:
    /// For a condition that knows its `suspects`, or that it has `missed`, before the run.
    explicit Effect(std::vector<std::string> suspects = {}, std::optional<std::string> missed = {})
        : suspects_(std::move(suspects)), missed_(std::move(missed)) {}
    virtual ~Effect() = default;

    /// Why the finished run did not meet the condition after all, if it did not.
    virtual std::optional<std::string> missed(const sandbox::Outcome& /*run*/) const {
        return missed_;
    }

    /// The programs of the finished run on which the condition could have no effect.
    virtual std::vector<std::string> unreached() const { return {}; }

    /// After a failure: values of which a few may be enough to cause it, in the order to give them.
    virtual std::vector<std::string> suspects(const Captured& /*run*/) const { return suspects_; }

    /// The tests that ran, in the order in which they began, if the condition steers them.
    virtual std::vector<runners::TestResult> tests(const Captured& /*run*/) const { return {}; }

private:
    std::vector<std::string> suspects_;
    std::optional<std::string> missed_;
};

using Applied = Result<std::unique_ptr<Effect>>;

/// What a condition chooses its settings by.
struct Survey {
    const sandbox::Request& request;
    std::size_t count;  ///< How many settings are wanted.
    std::uint64_t seed; ///< That of the first; the others count up from it.
    /// Runs the user's command once, as a trial that counts.
    std::function<Result<Captured>(const sandbox::Request&, Output)> run;
    bool red = false;      ///< The command does not always pass, so no run has to.
    std::size_t tests = 0; ///< How many it has. Only for conditions that steer them.
};

/// One way in which CI differs from a laptop.
struct Condition {
    std::string_view name;
    std::string_view cure;
    /// An error says why the condition does not apply. The settings' names are left to the caller.
    Result<Variations> (*vary)(const Survey&);
    /// Changes the request. The effect must outlive the run.
    Applied (*apply)(sandbox::Request&, const Variation&);
    /// The tests, file or value, in words.
    std::string (*describe)(const Variation&);
    bool steers = false;    ///< It has the runner follow a schedule, and reads its output.
    bool momentary = false; ///< In CI it is gone by the time of a retry.
    bool may_help = false;  ///< It is no hardship, so a red command may pass under it.
};

extern const Condition order, parallel, hash, timezone, locale, date, listing, file_mask, user,
    terminal, defaults, home, own_path, untracked, port, memory, disk, cpu, stall;

/// Every condition, the slowest to try last.
const std::vector<const Condition*>& catalogue();

Result<const Condition*> find(std::string_view name);

/// The condition's settings, with their names. `order` gets each a second time without belljar's
/// default variables, whose private directories can mask what one test leaves for another.
Result<Variations> variations_of(const Condition& condition, const Survey& survey);

/// Settings with the same root may be one fault: a test that waits for a length of time fails on a
/// slow disk and on a busy core alike.
std::string_view root_of(const Variation& setting);

/// Whether `order` runs the tests that it is given in that order, whatever the seed.
bool follows_lists(const sandbox::Request& request);

/// The values of `terminal` that stand in for belljar's own standard streams.
std::vector<std::string> inherited_streams();

/// Whether `path` is in the system's directories or in the project.
bool is_on_every_machine(std::string_view path, const sandbox::Request& request);

/// Why a run says nothing about these programs, which a condition did not reach.
std::string describe_unreached(const std::vector<std::string>& programs);

/// Makes one run of the survey. If the command fails, that is an error with the text `otherwise`.
Result<> check_passes(const Survey& survey, const sandbox::Request& request, std::string otherwise);

/// Gives a variable this value, whatever the policy says.
void set_variable(sandbox::Request& request, const std::string& name, const std::string& value);

/// As many settings as the survey wants, which take the values in turn; with none, seeds alone.
Variations take_turns(const Survey& survey, const std::vector<std::string>& values);

/// The value of a condition that takes at most one.
Result<std::string> single_value(const Variation& setting, std::string fallback);

/// A `vary` for a condition whose settings differ only in their seeds.
Result<Variations> vary_seeds(const Survey& survey);

} // namespace belljar::conditions
