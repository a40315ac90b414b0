#include "belljar/each/suite.hpp"

#include "belljar/runners/hooks.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::each {
namespace {

constexpr std::size_t largest_list = 64 << 20;

std::vector<Job> deal(const runners::Listing& listing, bool by_file) {
    std::vector<Job> jobs;
    std::map<std::pair<std::string_view, std::optional<std::size_t>>, std::size_t> groups;
    for (const runners::ListedTest& test : listing.tests) {
        const std::size_t place =
            by_file ? groups.try_emplace({test.group, test.program}, jobs.size()).first->second
                    : jobs.size() - (test.joins_previous ? 1 : 0);
        if (place == jobs.size()) {
            jobs.push_back({by_file ? test.group : test.name, test.group});
        } else if (!by_file) {
            jobs[place].name += " and " + test.name;
        }
        if (!test.disabled) {
            jobs[place].tests.push_back(&test);
        }
    }
    return jobs;
}

Result<const runners::Runner*> find_runner(sandbox::Request request) {
    // Any launcher may stand before pytest, since listing shows whether it was there.
    if (!request.runner && runners::recognise(request) == nullptr &&
        std::ranges::any_of(request.command, [&](const std::string& word) {
            return word == "-mpytest" || runners::is_pytest({{word}, *request.caller});
        })) {
        request.runner = "pytest";
    }
    if (const runners::Runner* runner = runners::recognise(request)) {
        return runner;
    }
    const std::string& program = request.command.front();
    return fail(fmt::format(
        "cannot list the tests of `{}`: {}", sys::shell_join(request.command),
        runners::find_program(program, *request.caller)
            ? "it is no test runner that belljar knows; name the runner that it passes its "
              "arguments to with --runner, or list one command a line for --from"
            : program + " is not found, or cannot be executed"));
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

const std::string& result_id(const runners::ListedTest& test) {
    return test.result_id.empty() ? test.name : test.result_id;
}

Result<Suite> discover(const sandbox::Request& request, bool by_file) {
    const auto runner = find_runner(request);
    if (!runner) {
        return failure(runner);
    }
    auto found = runners::list_tests(request, **runner);
    if (!found) {
        return failure(found);
    }
    Suite suite{.runner = *runner,
                .discovery = std::make_unique<runners::Discovery>(std::move(*found)),
                .by_file = by_file};
    const runners::Listing& listing = suite.discovery->listing;
    const runners::Command command(request.command, *request.caller);
    suite.jobs = deal(listing, by_file);
    for (Job& job : suite.jobs) {
        if (!job.tests.empty()) {
            job.command = suite.runner->select(command, listing, job.tests, by_file).command;
        }
    }
    for (const runners::ListedTest& test : listing.tests) {
        suite.result_ids.insert(result_id(test));
    }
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
