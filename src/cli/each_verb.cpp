#include "belljar/cli/verb.hpp"

#include "belljar/each/each.hpp"
#include "belljar/report/known.hpp"
#include "belljar/sys/interrupts.hpp"

namespace belljar::cli {
namespace {

constexpr std::uint64_t most_workers = 4096;

class Each : public Verb {
public:
    std::vector<Option> options() override {
        const auto take_shard = [this](const std::string& text) {
            return each::Shard::parse(text).map([this](auto shard) { settings_.shard = shard; });
        };
        const auto take_workers = [this](std::uint64_t count) {
            settings_.workers = static_cast<unsigned>(count);
        };
        return {
            {"-j,--jobs", "N", "Run N sandboxes at a time (default: one for each CPU)",
             number(1, most_workers, take_workers)},
            {"--by", "test|file", "Give a sandbox to each test (default) or each file", store(by_)},
            {"--from", "FILE", "Run the shell commands in FILE, one a line; - is stdin",
             store(settings_.from)},
            {"--shard", "K/N", "Run only part K of N, counted from 1", take_shard},
            {"--list", "", "Print a command for each test, and run none", turn_on(settings_.list)},
            {"--junit", "FILE", "Write the results as JUnit XML", store(junit_)},
            {"--update-known", "", "Rewrite belljar.known for the tests that ran",
             turn_on(updates_known_)},
        };
    }

    void start_report(report::Report& report) const override { report.tests.emplace(); }

    Result<> execute(Invocation& invocation) override {
        if (auto settled = settle(invocation); !settled) {
            return settled;
        }
        auto result = each::run(invocation.request, settings_, invocation.report);
        invocation.die_by = sys::Interrupts::pending();
        if (invocation.die_by != 0) {
            invocation.report.exit_code = sandbox::exit_status::signal_base + invocation.die_by;
        }
        // A test that was stopped, or not run, says nothing about its entries.
        if (!result || invocation.die_by != 0 || settings_.list) {
            return result;
        }
        return report::settle_known(invocation.report, invocation.request, invocation.quiet);
    }

private:
    Result<> settle(Invocation& invocation) {
        if (settings_.from.has_value() != invocation.request.command.empty()) {
            return fail(settings_.from ? "each takes a command or --from, not both"
                                       : "each needs a command after --, or --from FILE");
        }
        if (settings_.from && by_ == "file") {
            return fail("--by file does not go with --from, where each line is one test");
        }
        if ((junit_ || updates_known_) && settings_.list) {
            return fail(junit_ ? "--junit does not go with --list, which runs no test"
                               : "--update-known does not go with --list, which runs no test");
        }
        if (junit_) {
            auto file = invocation.open_output(*junit_);
            if (!file) {
                return failure(file);
            }
            settings_.junit = std::move(*file);
        }
        settings_.by_file = by_ == "file";
        settings_.quiet = invocation.quiet;
        // By the name that the user called it, which need not be on PATH.
        settings_.launcher = {program_invocation_name, "run"};
        settings_.launcher.insert(settings_.launcher.end(), invocation.replay_flags.begin(),
                                  invocation.replay_flags.end());
        return updates_known_ ? report::start_updating_known(invocation.request) : Result<>();
    }

    each::Settings settings_;
    std::string by_;
    bool updates_known_ = false;
    std::optional<std::string> junit_;
};

} // namespace

std::unique_ptr<Verb> make_each() { return std::make_unique<Each>(); }

} // namespace belljar::cli
