#include "belljar/runners/builtin.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

namespace belljar::runners {
namespace {

constexpr std::size_t most_lines = 3;

const Runner* recognise(const Command& command) {
    const auto found = std::ranges::find_if(
        catalogue(), [&](const Runner* runner) { return runner->recognises(command); });
    return found == catalogue().end() ? nullptr : *found;
}

/// Offences that have no name make one group, whose name is empty.
std::vector<Group> groups_behind(const std::vector<watch::Attempt>& offences, const Runner* runner,
                                 const sandbox::Request& request) {
    const policy::Policy& policy = request.policy;
    const bool hooked = policy.runner_hooks.value && policy.pytest_plugin.value;
    std::vector<Group> groups;
    for (const watch::Attempt& offence : offences) {
        if (offence.naming == watch::Naming::group) {
            const auto path = (std::filesystem::path(policy.project) / offence.file)
                                  .lexically_normal()
                                  .lexically_relative(request.caller->directory);
            groups.push_back(
                {offence.test.value_or(""), offence.file.empty() ? "" : path.string()});
        } else if (runner != nullptr && (!hooked || runner->leaves_unnamed(offence.program))) {
            groups.emplace_back();
        }
    }
    return groups;
}

} // namespace

const std::vector<const Runner*>& catalogue() {
    static const std::vector<const Runner*> all = [] {
        std::vector<const Runner*> runners = logging_runners();
        runners.push_back(&gtest());
        std::ranges::copy(described_runners(), std::back_inserter(runners));
        return runners;
    }();
    return all;
}

Words names() {
    Words all;
    for (const Runner* runner : catalogue()) {
        all.emplace_back(runner->name());
    }
    all.emplace_back("none");
    return all;
}

const Runner* recognise(const sandbox::Request& request) {
    if (!request.runner) {
        return recognise(Command(request.command, *request.caller));
    }
    const auto found = std::ranges::find(catalogue(), *request.runner, &Runner::name);
    return found == catalogue().end() ? nullptr : *found;
}

bool is_test_command(const Words& command, const host::Caller& caller) {
    const Command seen(command, caller);
    return seen.test_script() == "test" || recognise(seen) != nullptr;
}

std::string each_command(const sandbox::Request& request, const Words& flags,
                         const std::vector<watch::Attempt>& blocked) {
    std::vector<watch::Attempt> offences;
    std::ranges::copy_if(blocked, std::back_inserter(offences), [](const watch::Attempt& each) {
        return each.ledger && !each.known && each.naming != watch::Naming::exact;
    });
    const Runner* runner = offences.empty() ? nullptr : recognise(request);
    const std::vector<Group> groups = groups_behind(offences, runner, request);
    const auto line = [&](const char* verb, const Words& command) {
        Words words{program_invocation_name, verb};
        words.insert(words.end(), flags.begin(), flags.end());
        return sys::shell_join(words) + " -- " + sys::shell_join(command);
    };
    const Command command(request.command, *request.caller);
    if (request.runner == "junit" || listed("mvn mvnw gradle gradlew", command.program())) {
        // `each` cannot take JUnit. The JVM reads this variable last, so it overrides the build.
        const bool overlapped =
            std::ranges::any_of(groups, [](const Group& group) { return !group.path.empty(); });
        Words serial{"env", "_JAVA_OPTIONS=-Djunit.jupiter.execution.parallel.enabled=false"};
        serial.insert(serial.end(), request.command.begin(), request.command.end());
        return overlapped ? line("run", serial) : "";
    }
    if (runner == nullptr) {
        return {};
    }
    std::set<std::string> lines;
    for (const Group& group : groups) {
        lines.insert(line("each", runner->narrow(command, group)));
    }
    const std::string whole = line("each", request.command);
    return lines.size() > most_lines || lines.contains(whole)
               ? whole
               : sys::join({lines.begin(), lines.end()}, "\n");
}

Result<> write_exchange_file(const std::string& path, std::string_view content) {
    const sys::Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) {
        return fail_errno(fmt::format("cannot create {}", path));
    }
    return sys::write_all(file.get(), content);
}

Words read_records(const std::string& path) {
    const std::string text = sys::read_file(path).value_or("");
    const auto parts = sys::split(text, '\0');
    return {parts.begin(), parts.end() - 1};
}

void run_in_shards(Words& command, unsigned count, std::string_view count_variable,
                   std::string_view index_variable) {
    const std::string script =
        fmt::format("index=0 status=0 started=; while [ $index -lt $0 ]; do "
                    "{}=$0 {}=$index \"$@\" & started=\"$started $!\" index=$((index + 1)); done; "
                    "for shard in $started; do wait $shard || status=1; done; exit $status",
                    count_variable, index_variable);
    command.insert(command.begin(), {"/bin/sh", "-c", script, std::to_string(count)});
}

} // namespace belljar::runners
