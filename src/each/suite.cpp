#include "belljar/each/suite.hpp"

#include "belljar/runners/gtest.hpp"
#include "belljar/runners/listing.hpp"
#include "belljar/runners/pytest.hpp"
#include "belljar/runners/support.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::each {
namespace {

using runners::Listed;
using runners::Listing;
using runners::Runner;

constexpr std::size_t largest_list = 64 << 20;
constexpr const char* use_a_list = "; for any other runner, list one command a line for --from";

std::vector<Job> job_for_each_test(const Listing& listing) {
    std::vector<Job> jobs;
    jobs.reserve(listing.tests.size());
    for (const Listed& test : listing.tests) {
        jobs.push_back({test.name, test.group});
        if (!test.disabled) {
            jobs.back().command = runners::test_command(listing, test);
        }
    }
    return jobs;
}

std::vector<Job> job_for_each_group(const Listing& listing) {
    std::vector<Job> jobs;
    std::map<std::string_view, std::vector<const Listed*>> members;
    for (const Listed& test : listing.tests) {
        const auto [group, is_new] = members.try_emplace(test.group);
        if (is_new) {
            jobs.push_back({test.group, test.group});
        }
        if (!test.disabled) {
            group->second.push_back(&test);
        }
    }
    for (Job& job : jobs) {
        if (const auto& tests = members[job.name]; !tests.empty()) {
            job.command = runners::group_command(listing, tests);
        }
    }
    return jobs;
}

/// A shell takes longer to start than a sandbox, so a path with plain arguments goes without one.
std::vector<std::string> command_of(const std::string& line) {
    const auto parts = sys::split(line, ' ');
    std::vector<std::string> words(parts.begin(), parts.end());
    const std::string& program = words.front();
    if (sys::shell_join(words) == line && program.find('/') != std::string::npos &&
        program.find('=') == std::string::npos && ::access(program.c_str(), X_OK) == 0) {
        return words;
    }
    return {"/bin/sh", "-c", line};
}

} // namespace

Result<Suite> discover(sandbox::Request& request, bool by_file) {
    const std::string command = fmt::format("`{}`", sys::shell_join(request.command));
    const auto not_a_runner = [&] {
        return fail(
            fmt::format("cannot list the tests of {}: it must be pytest or a GoogleTest program{}",
                        command, use_a_list));
    };
    Suite suite{.runner = runners::recognise(request)};
    if (suite.runner == Runner::gtest) {
        for (const std::string& name : runners::gtest::stop_sharding(request)) {
            suite.flags.insert(suite.flags.end(), {"--unset", name});
        }
    } else if (!runners::pytest::is_named_in(request.command)) {
        const std::string& program = request.command.front();
        return runners::find_program(program, *request.caller)
                   ? not_a_runner()
                   : fail(fmt::format(
                         "cannot list the tests of {}: {} is not found, or cannot be executed",
                         command, program));
    }
    auto listing = runners::list_tests(request, suite.runner);
    if (!listing) {
        return failure(listing);
    }
    if (listing->stem.empty()) {
        return not_a_runner();
    }
    if (listing->tests.empty()) {
        return fail(fmt::format("found no tests in {}", command));
    }
    suite.jobs = by_file ? job_for_each_group(*listing) : job_for_each_test(*listing);
    suite.listing = std::move(listing->outcome);
    return suite;
}

Result<std::vector<Job>> parse_commands(std::string_view text) {
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        return fail("it is in UTF-16; save it as UTF-8");
    }
    if (const std::size_t nul = text.find('\0'); nul != std::string::npos) {
        return fail(
            fmt::format("line {} holds a NUL byte; it must be text, with one command a line",
                        std::ranges::count(text.substr(0, nul), '\n') + 1));
    }
    if (text.starts_with("\xef\xbb\xbf")) {
        text.remove_prefix(3);
    }
    std::vector<Job> jobs;
    for (const std::string_view raw : sys::split(text, '\n')) {
        if (const std::string line(sys::trim(raw)); !line.empty() && line[0] != '#') {
            jobs.push_back({line, "commands", command_of(line)});
        }
    }
    if (jobs.empty()) {
        return fail("found no tests: it holds no commands");
    }
    return jobs;
}

Result<Suite> read_commands(const std::string& path) {
    const auto text = path == "-" ? sys::read_all(STDIN_FILENO, largest_list)
                                  : sys::read_file(path, largest_list);
    auto jobs = text.and_then(parse_commands);
    if (!jobs) {
        return fail(fmt::format("--from {}: {}", path, jobs.error().message));
    }
    return Suite{.jobs = std::move(*jobs)};
}

Result<Shard> Shard::parse(std::string_view text) {
    const auto parts = sys::split(text, '/');
    const auto index = parts.size() == 2 ? sys::parse_number(parts[0]).value_or(0) : 0;
    const auto count = parts.size() == 2 ? sys::parse_number(parts[1]).value_or(0) : 0;
    if (index < 1 || index > count) {
        return fail(fmt::format("\"{}\" is not K/N with K from 1 to N, such as 1/4", text));
    }
    return Shard{index, count};
}

bool Shard::holds(std::string_view name) const {
    // FNV-1a. Its low bits follow the last byte too closely, so the high ones are mixed in.
    std::uint64_t hash = 0xcbf29ce484222325;
    for (const unsigned char byte : name) {
        hash = (hash ^ byte) * 0x100000001b3;
    }
    hash = (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15;
    return (hash >> 32) % count == index - 1;
}

} // namespace belljar::each
