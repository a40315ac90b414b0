#include "belljar/cli/verb.hpp"
#include "belljar/policy/entries.hpp"
#include "belljar/policy/presets.hpp"
#include "belljar/runners/runner.hpp"
#include "belljar/sys/text.hpp"

#include <fcntl.h>

#include <climits>

namespace belljar::cli {
namespace {

Taker set_to(std::optional<bool>& target, bool value) {
    return [&target, value](const std::string&) -> Result<> {
        target = value;
        return {};
    };
}

Taker choose_backend(std::optional<plan::Backend>& target) {
    return [&target](const std::string& name) -> Result<> {
        target.reset();
        for (const plan::Backend backend : {plan::Backend::namespaces, plan::Backend::landlock}) {
            if (name == name_of(backend)) {
                target = backend;
            }
        }
        return {};
    };
}

Taker keep_descriptor(std::vector<int>& fds) {
    return [&fds](const std::string& value) {
        int fd = -1;
        return number(0, INT_MAX, [&](std::uint64_t given) { fd = static_cast<int>(given); })(value)
            .and_then([&]() -> Result<> {
                if (::fcntl(fd, F_GETFD) != 0) {
                    return fail(fmt::format("descriptor {} is not open", fd));
                }
                fds.push_back(fd);
                return {};
            });
    };
}

std::vector<std::string> profiles_here(const policy::Flags& flags) {
    const auto caller = host::this_caller();
    return caller ? policy::profile_names(*caller, flags) : std::vector<std::string>{};
}

} // namespace

std::vector<Option> common_options(Invocation& invocation) {
    policy::Flags& flags = invocation.flags;
    plan::Options& options = invocation.request.options;
    return {
        {"--policy", "FILE", "Use this policy file, and search for none", store(flags.file)},
        {"--no-policy", "", "Use no policy file", turn_on(flags.no_policy)},
        {"--profile", "NAME", "Add a profile of the policy file", collect(flags.profiles),
         [&flags] { return profiles_here(flags); }},
        {"--preset", "NAME", "Add a preset", collect(flags.presets), policy::preset_names},
        {"--strict", "", "Keep to the defaults, even if the policy says strict = false",
         turn_on(flags.strict)},
        {"--pass", "NAME", "Pass a variable; * and ? are wildcards", collect(flags.pass)},
        {"--set", "NAME=VALUE", "Set a variable", collect(flags.set)},
        {"--unset", "NAME", "Leave a variable out, whatever gives it", collect(flags.unset)},
        {"--protect", "PATH", "A ledger: a write is blocked and fails the run",
         collect(flags.protect)},
        {"--read-only", "PATH", "A write here is blocked", collect(flags.read_only)},
        {"--private", "PATH", "A write here succeeds and is discarded", collect(flags.private_)},
        {"--write", "PATH", "A write here is real", collect(flags.write)},
        {"--show", "PATH", "Show this in an empty HOME", collect(flags.show)},
        {"--hide", "PATH", "Make this look absent", collect(flags.hide)},
        {"--network", "host|private|listed",
         "private: own loopback; listed: own listeners and --connect", store(flags.network)},
        {"--connect", "ADDRESS", "Allow HOST:PORT, HOST or a socket in a listed network",
         collect(flags.connect)},
        {"--backend", "auto|namespaces|landlock", "What enforces the rules",
         choose_backend(options.backend)},
        {"--watch", "", "Also list the writes to read-only paths", set_to(options.watch, true)},
        {"--no-watch", "", "Intercept no system call, and report no attempt",
         set_to(options.watch, false)},
        {"--best-effort", "", "Run with what protection there is, and say so",
         turn_on(options.best_effort)},
        {"--timeout", "DURATION", "Stop the command after this long", store(flags.timeout)},
        {"--keep-fd", "N", "Leave this descriptor open",
         keep_descriptor(invocation.request.keep_fds)},
        {"--keep", "", "Keep the private directories, and say where", turn_on(options.keep)},
        {"--report", "FILE", "Write a JSON report; - is standard output",
         store(invocation.report_path)},
        {"--quiet", "", "Leave out hints", turn_on(invocation.quiet)},
    };
}

Option runner_option(Invocation& invocation) {
    const auto take = [&invocation](const std::string& name) {
        const auto names = runners::names();
        return policy::pick("runner", name, {names.begin(), names.end()})
            .map([&](std::size_t index) { invocation.request.runner = names[index]; });
    };
    return {"--runner", "NAME", "Which test runner the command is", take, runners::names};
}

} // namespace belljar::cli
