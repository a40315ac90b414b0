// The runners that belljar steers through its hooks: pytest, unittest and those of JavaScript.
//
// BELLJAR_SESSION names the exchange directory. Its files hold records that each end in NUL:
//   schedule  from belljar: KEY=VALUE
//   only      from belljar: the names of the tests to run
//   log       from the hooks: a letter and a text
//
// In the log of a run, B: a test begins, F: it failed, S: it was skipped, E: it ends.
// In the log of a listing, L: a runner lists, P: the file of the next tests, #: which of its name
// in that file the next test is, T: a test, D: a test that will not run. pytest adds A: an argument
// as given, K: an argument to keep, N: some tests were chosen by node id.
#include "belljar/runners/builtin.hpp"

#include "belljar/runners/hooks.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <unordered_map>

namespace belljar::runners {
namespace {

struct Record {
    char kind;
    std::string text;
};

std::vector<Record> read_log(const std::string& exchange) {
    std::vector<Record> records;
    for (const std::string& part : read_records(exchange + "/log")) {
        if (!part.empty()) {
            records.push_back({part[0], part.substr(1)});
        }
    }
    return records;
}

Result<> write_records(const std::string& path, const Words& records) {
    std::string text;
    for (const std::string& record : records) {
        text += record + '\0';
    }
    return write_exchange_file(path, text);
}

class LoggingRunner : public Runner {
public:
    using LoadHooks = void (*)(sandbox::Request&);

    LoggingRunner(std::string_view name, LoadHooks load) : name_(name), load_hooks_(load) {}

    std::string_view name() const override { return name_; }
    bool recognises(const Command& command) const override {
        return name_ == (is_pytest(command)     ? "pytest"
                         : is_unittest(command) ? "unittest"
                                                : javascript_runner(command));
    }
    /// In vitest's worker threads, an asynchronous write gets no name.
    bool leaves_unnamed(std::string_view program) const override {
        return name_ == "vitest" && program == "node";
    }
    /// For unittest, from Python 3.12.
    int status_for_no_tests() const override { return listed("pytest unittest", name_) ? 5 : 0; }

    Result<> ask_for_listing(sandbox::Request& request,
                             const std::string& exchange) const override {
        return start_session(request, exchange, "list", {});
    }

    bool can_follow(const Schedule& schedule) const override {
        // Node starts a test as soon as it is defined.
        return name_ != "node" || schedule.order == Order::natural;
    }

    Result<> steer(sandbox::Request& request, const std::string& exchange,
                   const Schedule& schedule) const override {
        return start_session(request, exchange, name_of(schedule.order), schedule);
    }

    std::vector<TestResult> results(const std::string& exchange,
                                    std::string_view /*output*/) const override {
        struct Running {
            std::size_t place;
            TestEnd so_far;
        };
        std::vector<TestResult> results;
        std::unordered_multimap<std::string, Running> running;
        for (const auto& [kind, name] : read_log(exchange)) {
            if (kind == 'B') {
                running.emplace(name, Running{results.size(), TestEnd::passed});
                results.push_back({name, TestEnd::failed});
            } else if (const auto test = running.find(name); test != running.end()) {
                auto& [place, so_far] = test->second;
                if (kind == 'E') {
                    results[place].end = so_far;
                    running.erase(test);
                } else if (so_far != TestEnd::failed) {
                    so_far = kind == 'F' ? TestEnd::failed : TestEnd::skipped;
                }
            }
        }
        return results;
    }

private:
    Result<> start_session(sandbox::Request& request, const std::string& exchange,
                           std::string_view order, const Schedule& schedule) const {
        attach_hooks(request);
        load_hooks_(request);
        request.options.exchange.push_back(exchange);
        request.options.additions.push_back({"BELLJAR_SESSION", exchange});
        const Words keys{fmt::format("order={}", order), fmt::format("seed={}", schedule.seed),
                         fmt::format("workers={}", schedule.workers),
                         fmt::format("share_directories={:d}", !schedule.is_selection)};
        return write_records(exchange + "/log", {})
            .and_then([&] { return write_records(exchange + "/schedule", keys); })
            .and_then([&] {
                return schedule.only ? write_records(exchange + "/only", *schedule.only)
                                     : Result<>();
            });
    }

    std::string_view name_;
    LoadHooks load_hooks_;
};

/// Selects by its own arguments.
class Pytest : public LoggingRunner {
public:
    using LoggingRunner::LoggingRunner;

    Result<Listing> read_listing(const sandbox::Request& request, const std::string& exchange,
                                 const sandbox::Outcome& /*run*/,
                                 std::string_view /*output*/) const override {
        Listing listing;
        Words given;
        Words kept;
        std::string path;
        int listings = 0;
        for (const auto& [kind, text] : read_log(exchange)) {
            switch (kind) {
            case 'L': ++listings; break;
            case 'A': given.push_back(text); break;
            case 'K': kept.push_back(text); break;
            case 'N': listing.whole_groups = false; break;
            case 'P': path = text; break;
            default: {
                // A node id starts from the root directory, and a path from the working one.
                const std::size_t inner = std::min(text.find("::"), text.size());
                listing.tests.push_back(
                    {text, inner == 0 ? path : text.substr(0, inner), path + text.substr(inner)});
            }
            }
        }
        const Words& command = request.command;
        if (listings == 0) {
            return fail("no pytest loaded belljar's plugin, which needs pytest 7, Python 3.8, and "
                        "a PYTHONPATH that is neither replaced nor ignored (-I, -E)");
        }
        if (listings > 1 || given.size() >= command.size() ||
            !std::equal(given.rbegin(), given.rend(), command.rbegin())) {
            return fail("it must start one pytest, and end in pytest's arguments; otherwise list "
                        "one command a line for --from");
        }
        listing.command.assign(command.begin(), command.end() - std::ssize(given));
        listing.command.insert(listing.command.end(), kept.begin(), kept.end());
        return listing;
    }

    Selection select(const Command& /*command*/, const Listing& listing,
                     const std::vector<const ListedTest*>& tests, bool whole_group) const override {
        Words words = listing.command;
        if (const std::string& first = tests.front()->selector;
            whole_group && listing.whole_groups) {
            words.push_back(first.substr(0, first.find("::")));
        } else {
            std::ranges::transform(tests, std::back_inserter(words), &ListedTest::selector);
        }
        return {words};
    }
};

/// Its own arguments cannot single out every test: names may repeat, differ only in case, or come
/// from a script in package.json. So the command stays as it is, and variables tell the hooks the
/// test's file, its name, and which of that name it is.
class SelectedByHooks : public LoggingRunner {
public:
    using LoggingRunner::LoggingRunner;

    Result<Listing> read_listing(const sandbox::Request& /*request*/, const std::string& exchange,
                                 const sandbox::Outcome& /*run*/,
                                 std::string_view /*output*/) const override {
        const auto log = read_log(exchange);
        if (log.empty()) {
            return fail(fmt::format("no {} with tests loaded belljar's hooks; the command must not "
                                    "replace PYTHONPATH or NODE_OPTIONS",
                                    name()));
        }
        // Files are listed by several processes at once.
        std::map<std::string, std::vector<ListedTest>> files;
        std::string path;
        std::string number;
        for (const auto& [kind, text] : log) {
            if (kind == 'P') {
                path = text;
            } else if (kind == '#') {
                number = text;
            } else if (kind != 'L') {
                files[path].push_back({text, path, number, "", kind == 'D'});
            }
        }
        Listing listing;
        for (auto& [file, tests] : files) {
            std::ranges::move(tests, std::back_inserter(listing.tests));
        }
        return listing;
    }

    Selection select(const Command& command, const Listing& /*listing*/,
                     const std::vector<const ListedTest*>& tests, bool whole_group) const override {
        const ListedTest& test = *tests.front();
        Words words{"env", fmt::format("{}{}", test_file_assignment, test.group)};
        if (!whole_group) {
            words.push_back("BELLJAR_TEST=" + test.name);
            if (test.selector != "1") {
                words.push_back("BELLJAR_TEST_NUMBER=" + test.selector);
            }
        }
        words.insert(words.end(), command.words().begin(), command.words().end());
        return {words};
    }

    Words narrow(const Command& command, const Group& group) const override {
        const ListedTest file{.group = group.path};
        return group.path.empty() ? command.words() : select(command, {}, {&file}, true).command;
    }

    Result<> steer(sandbox::Request& request, const std::string& exchange,
                   const Schedule& schedule) const override {
        auto steered = LoggingRunner::steer(request, exchange, schedule);
        if (schedule.workers > 1) {
            run_in_shards(request.command, schedule.workers, "BELLJAR_SHARDS", "BELLJAR_SHARD");
        }
        return steered;
    }
};

} // namespace

std::vector<const Runner*> logging_runners() {
    static const Pytest pytest("pytest", load_pytest_plugin);
    static const SelectedByHooks unittest("unittest", load_unittest_hooks);
    static const SelectedByHooks node("node", load_javascript_hooks);
    static const SelectedByHooks jest("jest", load_javascript_hooks);
    static const SelectedByHooks vitest("vitest", load_javascript_hooks);
    static const SelectedByHooks mocha("mocha", load_javascript_hooks);
    return {&pytest, &unittest, &node, &jest, &vitest, &mocha};
}

} // namespace belljar::runners
