#include "belljar/cli/report_files.hpp"

#include "belljar/hook/programs.hpp"
#include "belljar/hook/shell.hpp"
#include "belljar/host/disk.hpp"
#include "belljar/runners/command.hpp"
#include "belljar/sys/path.hpp"

#include <algorithm>

namespace belljar::cli {
namespace {

struct ReportOption {
    /// Empty for options that mean nothing else, which may also stand after `npm test --` or tox.
    std::string_view programs;
    std::string_view names;
    std::string_view before; ///< If not empty, the value is this and then the path: xml:PATH.
};

constexpr ReportOption report_options[] = {
    {"", "--junitxml --junit-xml --report-log --json-report-file --benchmark-json"},
    {"", "--outputFile --outputFile.junit --outputFile.json --test-reporter-destination"},
    {"", "--output-junit --junitfile --log-junit --coverage-clover --coverage-cobertura"},
    {"", "-coverprofile --coverprofile"},
    {"", "--cov-report --gtest_output", "xml:"},
    {"", "--cov-report --gtest_output", "json:"},
    {"", "--cov-report", "lcov:"},
    {"pytest py.test pytest-3", "--html --log-file"},
    {"gotestsum", "--jsonfile"},
    {"rspec", "--out -o"},
    {"mocha", "--reporter-option --reporter-options -O", "output="},
    {"mocha", "--reporter-option --reporter-options -O", "mochaFile="},
};

/// The path that an option's value names, if the option asks this program for a report.
std::string_view report_path(std::string_view program, std::string_view name,
                             std::string_view value) {
    for (const auto& [programs, names, before] : report_options) {
        if (runners::listed(names, name) && value.starts_with(before) &&
            (programs.empty() || runners::listed(programs, program))) {
            return value.substr(before.size());
        }
    }
    return {};
}

void allow_in_words(const runners::Words& words, sandbox::Request& request) {
    const runners::Command command(words, *request.caller);
    const runners::Arguments arguments = command.arguments();
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const auto [name, value] = runners::option_at(arguments, i);
        const std::string_view path = report_path(command.program(), name, value);
        // A rule would read these as wildcards or variables, and so might the runner.
        if (path.empty() || path.find_first_of("*?[${~") != path.npos || path.starts_with('-') ||
            path.ends_with('/') || path.starts_with("/dev/") || path.starts_with("/proc/") ||
            runners::listed("stdout stderr", path)) {
            continue;
        }
        const host::FileType type =
            host::real_disk().resolve(sys::join_path(request.caller->directory, path)).type;
        if (type == host::FileType::missing || type == host::FileType::regular) {
            request.policy.paths.push_back({policy::PathClass::output,
                                            std::string(path),
                                            request.caller->directory,
                                            {policy::Layer::flag, name}});
        }
    }
}

} // namespace

void allow_report_files(sandbox::Request& request) {
    const runners::Words& words = request.command;
    const auto script = words.empty() ? std::nullopt : hook::inline_script(words);
    if (!script) {
        allow_in_words(words, request);
        return;
    }
    for (const hook::ShellCommand& command :
         hook::parse_shell(words[*script]).value_or(std::vector<hook::ShellCommand>{})) {
        runners::Words texts(command.words.size());
        std::ranges::transform(command.words, texts.begin(), &hook::ShellWord::text);
        if (!texts.empty() && runners::listed("cd pushd", texts[0])) {
            return; // From here on, only the shell knows where a relative path leads.
        }
        allow_in_words(texts, request);
    }
}

} // namespace belljar::cli
