// The conditions `order` and `parallel`: each has the test runner follow a schedule.
#include "belljar/conditions/condition.hpp"

#include "belljar/runners/hooks.hpp"
#include "belljar/runners/session.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::conditions {
namespace {

using runners::Order;
using runners::Runner;

constexpr std::size_t usual_workers = 8;
constexpr std::size_t most_workers = 64;

/// A make target, a script or tox is steered like pytest, and only a run tells if pytest was there.
Result<const Runner*> find_runner(sandbox::Request request) {
    if (!request.runner && runners::recognise(request) == nullptr &&
        runners::may_start_pytest(request)) {
        request.runner = "pytest";
    }
    if (const Runner* runner = runners::recognise(request)) {
        return runner;
    }
    return fail("the command is neither pytest nor another test runner that belljar knows; "
                "--runner names one");
}

class Steered : public Effect {
public:
    Steered(const Runner& runner, runners::Session session, std::size_t workers)
        : runner_(runner), session_(std::move(session)), workers_(workers) {}

    std::optional<std::string> missed(const sandbox::Outcome& /*run*/) const override {
        if (!runner_.prints_results() && session_.results("").empty()) {
            return fmt::format("{} ran no test", runner_.name());
        }
        return {};
    }

    /// The first test to fail, with those that ran before it or, if in parallel, beside it.
    std::vector<std::string> suspects(const Captured& run) const override {
        if (!runner_.can_follow({.only = runners::Words{}})) {
            return {};
        }
        const auto ran = session_.results(run.output.get());
        const std::size_t victim =
            std::ranges::find(ran, runners::TestEnd::failed, &runners::TestResult::end) -
            ran.begin();
        const std::size_t reach = workers_ - 1;
        const bool beside = reach > 0 && victim < ran.size();
        std::vector<std::string> names;
        for (std::size_t index = beside ? victim - std::min(victim, reach) : 0;
             index < std::min(ran.size(), victim + reach + 1); ++index) {
            names.push_back(ran[index].id);
        }
        return names;
    }

private:
    const Runner& runner_;
    runners::Session session_;
    std::size_t workers_;
};

Applied follow(sandbox::Request& request, const Runner& runner, const runners::Schedule& schedule) {
    auto session = runners::Session::prepare(request, runner, schedule);
    if (!session) {
        return failure(session);
    }
    return std::make_unique<Steered>(runner, std::move(*session), schedule.workers);
}

/// Runs the tests as both conditions do, but in their own order and one at a time. If that fails,
/// a failure under either condition would prove nothing. `wanted` is what the condition will ask.
Result<std::size_t> count_tests(const Survey& survey, const runners::Schedule& wanted) {
    const auto runner = find_runner(survey.request);
    if (!runner) {
        return failure(runner);
    }
    sandbox::Request request = survey.request;
    const auto session = runners::Session::prepare(
        request, **runner, (*runner)->can_follow(wanted) ? runners::Schedule{} : wanted);
    if (!session) {
        return failure(session);
    }
    const auto run = survey.run(request, Output::keep);
    if (!run) {
        return failure(run);
    }
    if (!run->outcome.passed()) {
        return fail("the tests fail even in their own order, once they share one process and one "
                    "TMPDIR");
    }
    const std::size_t count = session->results(run->output.get()).size();
    if (count < 2) {
        return fail(count == 0 ? fmt::format("the command ran no {} test", (*runner)->name())
                               : "there is only one test");
    }
    return count;
}

Result<Variations> vary_order(const Survey& survey) {
    if (const auto count = count_tests(survey, {.order = Order::shuffled}); !count) {
        return failure(count);
    }
    Variations variations = take_turns(survey, {"shuffled"});
    const Runner& runner = **find_runner(survey.request);
    if (runner.can_follow({.order = Order::reversed})) {
        variations.settings.front().values = {"reversed"};
    } else {
        variations.gaps.emplace_back(
            fmt::format("{} cannot run in reverse, so only shuffles are tried", runner.name()));
    }
    return variations;
}

bool says(const Variation& setting, std::string_view word) {
    return setting.values.size() == 1 && setting.values.front() == word;
}

Applied apply_order(sandbox::Request& request, const Variation& setting) {
    const auto runner = find_runner(request);
    if (!runner) {
        return failure(runner);
    }
    runners::Schedule schedule{.order = Order::shuffled, .seed = setting.seed};
    if (says(setting, "reversed")) {
        schedule.order = Order::reversed;
    } else if (!setting.values.empty() && !says(setting, "shuffled")) {
        schedule.only = setting.values;
        // Otherwise the seed gives them the order that they had in the whole shuffle.
        if ((*runner)->can_follow({.order = Order::as_selected})) {
            schedule.order = Order::as_selected;
        }
    }
    return follow(request, **runner, schedule);
}

std::string describe_alone(const Variation& setting) {
    return setting.values.front() + " fails without the tests that usually run before it";
}

std::string describe_order(const Variation& setting) {
    if (says(setting, "reversed") || says(setting, "shuffled")) {
        return fmt::format("the tests in {} order", setting.values.front());
    }
    if (setting.values.size() == 1) {
        return describe_alone(setting);
    }
    return fmt::format("{} fails after {}", setting.values.back(),
                       sys::join({setting.values.begin(), setting.values.end() - 1}, " and "));
}

Result<Variations> vary_parallel(const Survey& survey) {
    const auto count = count_tests(survey, {.workers = usual_workers});
    if (!count) {
        return failure(count);
    }
    Variations variations = take_turns(survey, {std::to_string(std::min(*count, usual_workers))});
    // Neighbours are the likeliest to share a file, so they go first.
    variations.settings.front().seed = 0;
    return variations;
}

std::optional<std::uint64_t> workers_in(const Variation& setting) {
    if (setting.values.empty()) {
        return usual_workers;
    }
    return setting.values.size() == 1 ? sys::parse_number(setting.values.front()) : std::nullopt;
}

Applied apply_parallel(sandbox::Request& request, const Variation& setting) {
    runners::Schedule schedule{.order = setting.seed == 0 ? Order::natural : Order::shuffled,
                               .seed = setting.seed};
    if (const auto workers = workers_in(setting)) {
        if (*workers < 2 || *workers > most_workers) {
            return fail(fmt::format("the number of processes must be from 2 to {}", most_workers));
        }
        schedule.workers = *workers;
    } else {
        schedule.only = setting.values;
        schedule.workers = std::min(setting.values.size(), most_workers);
    }
    return find_runner(request).and_then([&](const Runner* runner) {
        if (!runner->can_follow({.order = schedule.order})) {
            schedule.order = Order::natural;
        }
        return follow(request, *runner, schedule);
    });
}

std::string describe_parallel(const Variation& setting) {
    if (const auto workers = workers_in(setting)) {
        return fmt::format("the tests in {} processes at once", *workers);
    }
    if (setting.values.size() == 1) {
        return describe_alone(setting);
    }
    std::vector<std::string> names = setting.values;
    std::ranges::sort(names);
    return sys::join(names, " and ") + " at the same time";
}

} // namespace

constinit const Condition order{
    .name = "order",
    .cure = "have each test set up what it needs and undo what it changes",
    .vary = vary_order,
    .apply = apply_order,
    .describe = describe_order,
    .output = Output::keep,
};

constinit const Condition parallel{
    .name = "parallel",
    .cure = "give each test its own files and ports, or a sandbox of its own with `belljar each`",
    .vary = vary_parallel,
    .apply = apply_parallel,
    .describe = describe_parallel,
    .output = Output::keep,
    .momentary = true, // Trials force an overlap that in CI is left to luck.
};

} // namespace belljar::conditions
