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
    Steered(const Runner& runner, runners::Session session, std::size_t workers,
            sandbox::Request as_given)
        : runner_(runner), session_(std::move(session)), workers_(workers),
          as_given_(std::move(as_given)) {}

    std::optional<std::string> missed(const sandbox::Outcome& /*run*/) const override {
        if (!runner_.prints_results() && session_.results("").empty()) {
            return fmt::format("{} ran no test", runner_.name());
        }
        return {};
    }

    /// The first test to fail and those that ran beside it; all, if the runner does not name them.
    std::vector<std::string> suspects(const Captured& run) const override {
        std::vector<std::string> names;
        if (workers_ == 1) {
            return names;
        }
        if (!runner_.can_follow({.only = runners::Words{}})) {
            if (const auto found = runners::list_tests(as_given_, runner_)) {
                std::ranges::transform(found->listing.tests, std::back_inserter(names),
                                       &runners::ListedTest::name);
            }
            return names;
        }
        const auto ran = tests(run);
        const std::size_t victim =
            std::ranges::find(ran, runners::TestEnd::failed, &runners::TestResult::end) -
            ran.begin();
        const std::size_t reach = workers_ - 1;
        for (std::size_t index = victim < ran.size() ? victim - std::min(victim, reach) : 0;
             index < std::min(ran.size(), victim + reach + 1); ++index) {
            names.push_back(ran[index].id);
        }
        return names;
    }

    std::vector<runners::TestResult> tests(const Captured& run) const override {
        return session_.results(run.output.get());
    }

private:
    const Runner& runner_;
    runners::Session session_;
    std::size_t workers_;
    sandbox::Request as_given_;
};

/// For a runner that follows no list of tests: rewords the command so that it selects them.
Result<> select_by_command(sandbox::Request& request, const Runner& runner,
                           const runners::Words& names) {
    const auto found = runners::list_tests(request, runner);
    if (!found) {
        return failure(found);
    }
    const auto& listed = found->listing.tests;
    std::vector<const runners::ListedTest*> chosen;
    for (const std::string& name : names) {
        const auto test = std::ranges::find(listed, name, &runners::ListedTest::name);
        if (test == listed.end()) {
            return fail(fmt::format("{} lists no test '{}'", runner.name(), name));
        }
        chosen.push_back(&*test);
    }
    // Go selects within the package of the first. The last is the one whose result matters.
    std::ranges::reverse(chosen);
    const runners::Command command(request.command, *request.caller);
    request.command = runner.select(command, found->listing, chosen, false).command;
    return {};
}

Applied follow(sandbox::Request& request, const Runner& runner, runners::Schedule schedule) {
    sandbox::Request as_given = request;
    if (schedule.only && !runner.can_follow({.only = runners::Words{}})) {
        if (const auto selected = select_by_command(request, runner, *schedule.only); !selected) {
            return failure(selected);
        }
        schedule.only.reset();
    }
    auto session = runners::Session::prepare(request, runner, schedule);
    if (!session) {
        return failure(session);
    }
    return std::make_unique<Steered>(runner, std::move(*session), schedule.workers,
                                     std::move(as_given));
}

/// The runner, if it can follow `wanted` and has the tests for it.
Result<const Runner*> steerable(const Survey& survey, const runners::Schedule& wanted) {
    return find_runner(survey.request).and_then([&](const Runner* runner) -> Result<const Runner*> {
        sandbox::Request request = survey.request;
        if (const auto session = runners::Session::prepare(request, *runner, wanted); !session) {
            return failure(session);
        }
        if (survey.tests < 2) {
            return fail("there is only one test");
        }
        return runner;
    });
}

Result<Variations> vary_order(const Survey& survey) {
    return steerable(survey, {.order = Order::shuffled}).map([&](const Runner* runner) {
        Variations variations = take_turns(survey, {"shuffled"});
        Variation& first = variations.settings.front();
        if (runner->can_follow({.order = Order::reversed})) {
            first.values = {"reversed"};
        } else {
            variations.gaps.emplace_back(fmt::format(
                "{} cannot run in reverse, so only shuffles are tried", runner->name()));
            // With seed 0, tests that are singled out would lose the order of the shuffle.
            first.seed = first.seed == 0 ? survey.count : first.seed;
        }
        return variations;
    });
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
    } else if (says(setting, "natural")) {
        schedule.order = Order::natural;
    } else if (!setting.values.empty() && !says(setting, "shuffled")) {
        schedule.only = setting.values;
        // Otherwise the seed gives them the order that they had in the whole shuffle.
        if ((*runner)->can_follow({.order = Order::as_selected})) {
            schedule.order = Order::as_selected;
        } else if (setting.seed == 0 || !(*runner)->can_follow({.order = Order::shuffled})) {
            schedule.order = Order::natural;
        }
    }
    return follow(request, **runner, schedule);
}

std::string describe_alone(const Variation& setting) {
    return setting.values.front() + " fails without the tests that usually run before it";
}

std::string describe_order(const Variation& setting) {
    if (says(setting, "reversed") || says(setting, "shuffled") || says(setting, "natural")) {
        return fmt::format("the tests in {} order", setting.values.front());
    }
    if (setting.values.size() == 1) {
        return describe_alone(setting);
    }
    return fmt::format("{} fails after {}", setting.values.back(),
                       sys::join({setting.values.begin(), setting.values.end() - 1}, " and "));
}

Result<Variations> vary_parallel(const Survey& survey) {
    return steerable(survey, {.workers = usual_workers}).map([&](const Runner* runner) {
        Variations variations =
            take_turns(survey, {std::to_string(std::min(survey.tests, usual_workers))});
        // Neighbours are the likeliest to share a file, so they go first.
        variations.settings.front().seed = 0;
        if (runner->name() == "cargo") {
            variations.cure =
                "the tests are threads of one process, so have them share no variable "
                "of the environment, static or file, or hold one lock while they do";
        }
        return variations;
    });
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
        return fmt::format("{} tests at a time", *workers);
    }
    if (setting.values.size() == 1) {
        return describe_alone(setting);
    }
    std::vector<std::string> names = setting.values;
    std::ranges::sort(names);
    return sys::join(names, " and ") + " at the same time";
}

} // namespace

bool follows_lists(const sandbox::Request& request) {
    const auto runner = find_runner(request);
    return runner && (*runner)->can_follow({.order = Order::as_selected});
}

constinit const Condition order{
    .name = "order",
    .cure = "have each test set up what it needs and undo what it changes",
    .vary = vary_order,
    .apply = apply_order,
    .describe = describe_order,
    .steers = true,
    .may_help = true,
};

constinit const Condition parallel{
    .name = "parallel",
    .cure = "give each test its own files and ports, or a sandbox of its own with `belljar each`",
    .vary = vary_parallel,
    .apply = apply_parallel,
    .describe = describe_parallel,
    .steers = true,
    .momentary = true, // Trials force an overlap that in CI is left to luck.
};

} // namespace belljar::conditions
