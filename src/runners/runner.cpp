#include "belljar/runners/builtin.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

namespace belljar::runners {
namespace {

const Runner* recognise(const Command& command) {
    const auto found = std::ranges::find_if(
        catalogue(), [&](const Runner* runner) { return runner->recognises(command); });
    return found == catalogue().end() ? nullptr : *found;
}

} // namespace

const std::vector<const Runner*>& catalogue() {
    static const std::vector<const Runner*> all = [] {
        std::vector<const Runner*> runners{&pytest(), &unittest()};
        std::ranges::copy(javascript_runners(), std::back_inserter(runners));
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
    std::set<std::string> files;
    for (const watch::Attempt& attempt : blocked) {
        if (attempt.ledger && !attempt.known && attempt.naming != watch::Naming::exact) {
            files.insert(attempt.file);
        }
    }
    const Runner* runner = files.empty() ? nullptr : recognise(request);
    if (runner == nullptr) {
        return {};
    }
    const bool one_group = files.size() == 1 && !files.begin()->empty();
    const Words command =
        runner->narrow(Command(request.command, *request.caller),
                       one_group ? (std::filesystem::path(request.policy.project) / *files.begin())
                                       .lexically_normal()
                                       .lexically_relative(request.caller->directory)
                                       .string()
                                 : "");
    Words words{program_invocation_name, "each"};
    words.insert(words.end(), flags.begin(), flags.end());
    words.emplace_back("--");
    words.insert(words.end(), command.begin(), command.end());
    return command.empty() ? "" : sys::shell_join(words);
}

Result<> write_exchange_file(const std::string& path, std::string_view content) {
    const sys::Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) {
        return fail_errno(fmt::format("cannot create {}", path));
    }
    return sys::write_all(file.get(), content);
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
