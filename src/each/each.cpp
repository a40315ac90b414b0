#include "belljar/each/each.hpp"

#include "belljar/each/capture.hpp"
#include "belljar/each/console.hpp"
#include "belljar/each/execute.hpp"
#include "belljar/each/junit.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/report/rerun.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/interrupts.hpp"
#include "belljar/sys/text.hpp"

#include <sched.h>
#include <sys/resource.h>

#include <set>

namespace belljar::each {
namespace {

// JUnit's share of the failures' output stays in memory until the end, so it is rationed.
constexpr std::size_t junit_output_in_all = 2 << 20;
constexpr std::size_t junit_output_at_most = 64 << 10;
constexpr std::size_t junit_output_at_least = 256;

constexpr rlim_t descriptors_for_a_worker = 24;

unsigned count_workers(const Settings& settings) {
    cpu_set_t cpus;
    const unsigned usable = ::sched_getaffinity(0, sizeof cpus, &cpus) == 0
                                ? static_cast<unsigned>(CPU_COUNT(&cpus))
                                : std::thread::hardware_concurrency();
    const unsigned wanted = settings.workers != 0 ? settings.workers : usable;
    rlimit files{};
    if (::getrlimit(RLIMIT_NOFILE, &files) != 0 ||
        wanted <= files.rlim_cur / descriptors_for_a_worker) {
        return wanted;
    }
    const auto allowed = std::max<rlim_t>(files.rlim_cur / descriptors_for_a_worker, 1);
    report::say(fmt::format("running {} at a time, not {}: `ulimit -n` allows only {} open files",
                            allowed, wanted, files.rlim_cur));
    return static_cast<unsigned>(allowed);
}

Words rerun_command(const Settings& settings, const Suite& suite, const Job& job) {
    std::vector<std::string> words = settings.launcher;
    if (suite.discovery) {
        std::ranges::copy(suite.discovery->listing.flags, std::back_inserter(words));
    }
    words.emplace_back("--");
    words.insert(words.end(), job.command.begin(), job.command.end());
    return words;
}

/// Passes what each sandbox has to tell on to the user and the report.
class Narrator {
public:
    Narrator(const sandbox::Request& request, const Settings& settings, const Suite& suite,
             report::Report& report)
        : caller_(*request.caller), project_(request.policy.project), settings_(settings),
          suite_(suite), report_(report),
          console_(suite.jobs.size(), has_terminal(*request.caller), settings.quiet) {}

    void hear(const Job& job, Finished& finished, const sandbox::Outcome* outcome) {
        std::string details;
        if (outcome != nullptr) {
            report_.add(*outcome);
            details = report::describe_ledger_writes(outcome->blocked, project_);
            say_once(outcome->notes);
        }
        if (is_failure(finished.status)) {
            const Words words = rerun_command(settings_, suite_, job);
            details +=
                fmt::format("rerun: {}\n", settings_.junit ? report::without_values(words, caller_)
                                                           : sys::shell_join(words));
        }
        console_.show(job.name, finished, details);
        keep_for_junit(finished, details);
    }

    void summarise(const std::vector<Finished>& results) { console_.summarise(results); }

private:
    static bool has_terminal(const host::Caller& caller) {
        const std::string* kind = caller.variable("TERM");
        return ::isatty(STDOUT_FILENO) != 0 && (kind == nullptr || *kind != "dumb");
    }

    void say_once(const Notes& notes) {
        for (const Note& note : notes) {
            if (note.is_printed(settings_.quiet) && said_.insert(note.text).second) {
                console_.make_room();
                report::say(note.text);
            }
        }
    }

    void keep_for_junit(Finished& finished, const std::string& details) {
        std::string kept;
        if (settings_.junit && is_failure(finished.status)) {
            Excerpt excerpt(kept_ < junit_output_in_all ? junit_output_at_most
                                                        : junit_output_at_least);
            excerpt.add(finished.output);
            excerpt.add(finished.output.empty() || finished.output.ends_with('\n') ? "" : "\n");
            excerpt.add(details);
            kept = excerpt.text();
            kept_ += kept.size();
        }
        finished.output.swap(kept); // Assigning a short string would keep the long one's memory.
    }

    const host::Caller& caller_;
    std::string project_;
    const Settings& settings_;
    const Suite& suite_;
    report::Report& report_;
    Console console_;
    std::set<std::string> said_;
    std::size_t kept_ = 0;
};

void conclude(report::Report& report, bool passed) {
    report.outcome = passed ? sandbox::Status::passed : sandbox::Status::failed;
    report.exit_code = passed ? 0 : 1;
}

/// Returns false if the runner tried to write a ledger while it listed the tests.
bool account_for_listing(const Suite& suite, const policy::Policy& policy, report::Report& report) {
    if (!suite.discovery) {
        return true;
    }
    report.add(suite.discovery->outcome);
    sandbox::Outcome writes; // The jobs will repeat its notices.
    writes.blocked = suite.discovery->outcome.blocked;
    report::say_outcome(writes, policy, true);
    return writes.passed();
}

Result<> run_suite(const sandbox::Request& request, const Settings& settings, const Suite& suite,
                   report::Report& report) {
    const unsigned workers = count_workers(settings);
    Narrator narrator(request, settings, suite, report);
    const auto [results, error] =
        execute(request, suite, workers, std::bind_front(&Narrator::hear, &narrator));
    narrator.summarise(results);

    std::vector<report::Test>& tests = report.tests.emplace();
    for (std::size_t i = 0; i < results.size(); ++i) {
        tests.push_back({suite.jobs[i].name, results[i].status, results[i].seconds});
    }
    if (const std::size_t cancelled = count(results, TestStatus::cancelled); cancelled > 0) {
        report.add_gap(sys::counted(cancelled, "test") + " did not run to the end");
    }
    if (count(results, TestStatus::passed) + count(results, TestStatus::skipped) < results.size()) {
        conclude(report, false);
    }
    auto written =
        settings.junit ? settings.junit->write(to_junit(suite.jobs, results)) : Result<>();
    return error ? fail(error->message) : written;
}

} // namespace

Result<> run(sandbox::Request request, const Settings& settings, report::Report& report) {
    // Reading a list may wait on a terminal or a pipe, where Ctrl-C must still work as usual.
    Result<Suite> suite = settings.from ? read_commands(*settings.from) : Suite();
    const sys::Interrupts interrupts;
    request.cancel_fd = interrupts.fd();
    if (!settings.from) {
        suite = discover(request, settings.by_file);
    }
    if (!suite) {
        return failure(suite);
    }
    std::erase_if(suite->jobs, [&](const Job& job) { return !settings.shard.holds(job.name); });
    conclude(report, account_for_listing(*suite, request.policy, report));
    if (!settings.list) {
        return run_suite(request, settings, *suite, report);
    }
    for (const Job& job : suite->jobs) {
        if (!job.command.empty()) {
            report::print(sys::shell_join(rerun_command(settings, *suite, job)) + '\n');
        }
    }
    return {};
}

} // namespace belljar::each
