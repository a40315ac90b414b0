// GoogleTest's flags and output.
#include "belljar/runners/builtin.hpp"

#include "belljar/runners/hooks.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <unordered_map>

namespace belljar::runners {
namespace {

constexpr std::uint64_t largest_gtest_seed = 99999;
constexpr std::size_t longest_argument = 100'000; // The kernel takes 128 KiB.
constexpr std::array sharding_variables{"GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX"};
constexpr std::string_view start_mark = "[ RUN      ] ";
constexpr std::array<std::pair<std::string_view, TestEnd>, 3> end_marks{
    {{"[       OK ] ", TestEnd::passed},
     {"[  FAILED  ] ", TestEnd::failed},
     {"[  SKIPPED ] ", TestEnd::skipped}}};

/// The test's name after a mark, without the parameter or the time that follows it. The test's own
/// output may have left its line open, so the mark may be anywhere.
std::string_view name_after(std::string_view line, std::string_view mark) {
    const std::size_t start = line.find(mark);
    std::string_view name = start == std::string::npos ? "" : line.substr(start + mark.size());
    for (const char* ending : {"  # ", ", where ", " (", "\r"}) {
        name = name.substr(0, name.find(ending));
    }
    return name;
}

bool is_disabled(std::string_view name) {
    return name.starts_with("DISABLED_") || name.find("/DISABLED_") != std::string::npos;
}

void withhold(sandbox::Request& request, const char* name) {
    request.policy.unset.push_back({name, {policy::Layer::flag, "belljar steers the tests"}});
}

/// With these variables GoogleTest would run only its share of the tests.
void stop_sharding(sandbox::Request& request) {
    for (const char* name : sharding_variables) {
        withhold(request, name);
    }
}

std::string filter(const Words& names) {
    std::string flag = "--gtest_filter=";
    for (std::string name : names) {
        // A filter cannot quote its own punctuation.
        std::ranges::replace_if(
            name, [](char letter) { return letter == ':' || letter == '-'; }, '?');
        flag += fmt::format("{}{}", flag.ends_with('=') ? "" : ":", name);
    }
    return names.empty() ? flag + "-*" : flag;
}

class GoogleTest : public Runner {
public:
    std::string_view name() const override { return "gtest"; }

    bool recognises(const Command& command) const override {
        return std::ranges::any_of(command.words(),
                                   [](const auto& word) { return word.starts_with("--gtest_"); }) ||
               is_gtest(command);
    }

    Result<> ask_for_listing(sandbox::Request& request,
                             const std::string& /*exchange*/) const override {
        stop_sharding(request);
        request.command.emplace_back("--gtest_list_tests");
        return {};
    }

    Result<Listing> read_listing(const sandbox::Request& request, const std::string& /*exchange*/,
                                 const sandbox::Outcome& run,
                                 std::string_view output) const override {
        Listing listing;
        for (const char* name : sharding_variables) {
            if (request.caller->variable(name) != nullptr ||
                std::ranges::count(request.policy.set, name, &policy::Setting::name) != 0) {
                listing.flags.insert(listing.flags.end(), {"--unset", name});
            }
        }
        listing.whole_groups = !run.environment.contains("GTEST_FILTER");
        const auto forced = run.environment.find("GTEST_ALSO_RUN_DISABLED_TESTS");
        bool runs_disabled = forced != run.environment.end() && forced->second.value != "0";
        for (const std::string& word : request.command) {
            const bool filters = word.starts_with("--gtest_filter=");
            listing.whole_groups &= !filters && !word.starts_with("--gtest_flagfile=");
            if (word.starts_with("--gtest_also_run_disabled_tests")) {
                runs_disabled = !word.ends_with("=0") && !word.ends_with("=false");
            }
            if (!filters) {
                listing.command.push_back(word);
            }
        }
        std::string suite;
        for (const std::string_view line : sys::split(output, '\n')) {
            const std::string_view name = line.substr(0, line.find("  # "));
            if (!name.starts_with("  ")) {
                // The program's own output may be among the lines.
                const bool is_suite = name.ends_with('.') && name.find(' ') == std::string::npos;
                suite = is_suite ? name.substr(0, name.size() - 1) : "";
            } else if (!suite.empty()) {
                const std::string_view test = name.substr(2);
                listing.tests.push_back(
                    {.name = fmt::format("{}.{}", suite, test),
                     .group = suite,
                     .disabled = !runs_disabled && (is_disabled(suite) || is_disabled(test))});
            }
        }
        return listing;
    }

    Selection select(const Command& /*command*/, const Listing& listing,
                     const std::vector<const ListedTest*>& tests, bool whole_group) const override {
        Words names;
        if (whole_group && listing.whole_groups) {
            names = {tests.front()->group + ".*"};
        } else {
            std::ranges::transform(tests, std::back_inserter(names), &ListedTest::name);
        }
        Words words = listing.command;
        words.push_back(filter(names));
        return {words};
    }

    bool can_follow(const Schedule& schedule) const override {
        return schedule.order == Order::natural || schedule.order == Order::shuffled;
    }

    Result<> steer(sandbox::Request& request, const std::string& exchange,
                   const Schedule& schedule) const override {
        Words& command = request.command;
        // Before version 1.11 there is no --gtest_brief=0, and an unknown flag prints the help.
        withhold(request, "GTEST_BRIEF");
        std::erase_if(command, [](const std::string& word) {
            return word.starts_with("--gtest_brief") || word.starts_with("GTEST_BRIEF=");
        });
        command.emplace_back("--gtest_color=no");
        if (schedule.order == Order::shuffled) {
            // GoogleTest shuffles before it filters. It takes seed 0 from the clock.
            command.emplace_back("--gtest_shuffle");
            command.push_back(
                fmt::format("--gtest_random_seed={}", schedule.seed % largest_gtest_seed + 1));
        }
        if (schedule.only) {
            command.push_back(filter(*schedule.only));
            if (command.back().size() > longest_argument) {
                const std::string file = exchange + "/flags";
                if (auto written = write_exchange_file(file, command.back()); !written) {
                    return written;
                }
                command.back() = "--gtest_flagfile=" + file;
                request.options.exchange.push_back(exchange);
            }
        }
        if (schedule.only || schedule.is_selection || schedule.workers > 1) {
            stop_sharding(request);
        }
        if (schedule.workers > 1) {
            run_in_shards(command, schedule.workers, sharding_variables[0], sharding_variables[1]);
        }
        return {};
    }

    LineFilter result_lines() const override {
        return [](std::string_view line) { return line.find(" ] ") != line.npos; };
    }

    std::vector<TestResult> results(const std::string& /*exchange*/,
                                    std::string_view output) const override {
        std::vector<TestResult> results;
        std::unordered_map<std::string_view, std::size_t> running;
        for (const std::string_view line : sys::split(output, '\n')) {
            if (const std::string_view name = name_after(line, start_mark); !name.empty()) {
                running[name] = results.size();
                results.push_back({std::string(name), TestEnd::failed});
            }
            for (const auto& [mark, end] : end_marks) {
                if (const auto test = running.find(name_after(line, mark)); test != running.end()) {
                    results[test->second].end = end;
                    running.erase(test);
                }
            }
        }
        return results;
    }
};

} // namespace

const Runner& gtest() {
    static const GoogleTest runner;
    return runner;
}

} // namespace belljar::runners
