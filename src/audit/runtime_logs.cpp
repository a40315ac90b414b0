#include "belljar/audit/runtime_logs.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/sys/embedded.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>

namespace belljar::audit {
namespace {

constexpr std::string_view directory_suffix = ".directory";

bool uses_go(const sandbox::Request& request) {
    return request.runner == "go" || std::ranges::count(request.policy.presets, "go") > 0 ||
           std::ranges::any_of(request.command, [](const std::string& word) {
               return sys::base_name(word) == "go";
           });
}

/// If so, they load runners/node/audit.cjs into jest.
bool has_node_hooks(const sandbox::Request& request) {
    return std::ranges::count(request.options.additions, "NODE_OPTIONS", &plan::Addition::name) > 0;
}

/// What `go env -w GOFLAGS=...` has stored. A variable of that name takes its place.
std::string stored_go_flags(const plan::Variables& variables) {
    const auto value = [&](const char* name, const std::string& otherwise) {
        return variables.contains(name) ? variables.at(name).value : otherwise;
    };
    const std::string settings = value("XDG_CONFIG_HOME", value("HOME", "") + "/.config");
    const std::string text =
        host::real_disk().read(value("GOENV", settings + "/go/env")).value_or("");
    for (const std::string_view line : sys::split(text, '\n')) {
        if (line.starts_with("GOFLAGS=") && !variables.contains("GOFLAGS")) {
            return std::string(line.substr(line.find('=') + 1));
        }
    }
    return {};
}

/// The names that a package's tests pass to Setenv. testing.T.Setenv looks a variable up to
/// restore it later, and Go's log does not tell that, or a read of the test's own value, apart.
std::set<std::string, std::less<>> set_by_go_tests(const std::string& package) {
    constexpr std::string_view call = ".Setenv(\"";
    std::set<std::string, std::less<>> set;
    for (const std::string& file : sys::list_directory(package)) {
        const std::string text = file.ends_with("_test.go")
                                     ? sys::read_file(sys::join_path(package, file)).value_or("")
                                     : "";
        for (std::size_t at = 0; (at = text.find(call, at)) != std::string::npos;) {
            at += call.size();
            set.insert(text.substr(at, text.find('"', at) - at));
        }
    }
    return set;
}

void read_log(const std::string& path, std::string_view program,
              const std::function<void(const Event&)>& visit) {
    const std::string package(
        sys::trim(sys::read_file(path + std::string(directory_suffix)).value_or("")));
    const auto own = set_by_go_tests(package);
    std::string test;
    std::string place;
    std::set<std::string> seen; // Go logs a read each time.
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        const std::string_view verb = std::string_view(line).substr(0, line.find(' '));
        const auto rest = std::string_view(line).substr(std::min(verb.size() + 1, line.size()));
        if (verb == "test") {
            test = rest;
        } else if (verb == "place") {
            place = rest;
            seen.clear();
        } else if ((verb == "copy" || (verb == "getenv" && !own.contains(rest))) &&
                   seen.insert(line).second) {
            const std::size_t colon = place.rfind(':');
            const std::string_view source = std::string_view(place).substr(0, colon);
            const auto number = sys::parse_number(std::string_view(place).substr(colon + 1));
            visit({.kind = verb == "copy" ? Event::Kind::copy : Event::Kind::read,
                   .subject = rest,
                   .program = program,
                   .test = test,
                   .file = source,
                   .line = static_cast<std::uint32_t>(number.value_or(0)),
                   .by_script = !source.empty()});
        }
    }
}

} // namespace

Result<RuntimeLogs> RuntimeLogs::attach(sandbox::Request& request, const plan::Variables& variables,
                                        bool go_program) {
    const bool go_binary = go_program && request.command.front().ends_with(".test");
    RuntimeLogs logs;
    if (!go_binary && !uses_go(request) && !has_node_hooks(request)) {
        return logs;
    }
    auto scratch = sandbox::Scratch::create();
    if (!scratch) {
        return failure(scratch);
    }
    const std::string& directory = logs.directory_.emplace(std::move(*scratch)).path();
    plan::Options& options = request.options;
    options.exchange.push_back(directory);
    if (has_node_hooks(request)) {
        options.additions.push_back({"BELLJAR_AUDIT_LOGS", directory});
    }
    const std::string starter = directory + "/.go-test";
    std::ofstream(starter) << sys::embedded("audit-go-test");
    if (::chmod(starter.c_str(), S_IRWXU) != 0 || ::access(starter.c_str(), X_OK) != 0) {
        return logs; // It is mounted noexec, so Go's tests stay unobserved.
    }
    if (go_binary) {
        request.command.insert(request.command.begin(), starter);
    } else if (uses_go(request)) {
        const std::string flags = fmt::format("-exec={} {}", starter, stored_go_flags(variables));
        options.additions.push_back({"GOFLAGS", flags, ' '});
    }
    return logs;
}

std::set<std::string> RuntimeLogs::read(const std::function<void(const Event&)>& visit) const {
    std::set<std::string> programs;
    if (!directory_) {
        return programs;
    }
    // A log is called PROGRAM.PID.
    for (const std::string& name : sys::list_directory(directory_->path())) {
        if (!name.starts_with('.') && !name.ends_with(directory_suffix)) {
            const std::string& program = *programs.insert(name.substr(0, name.rfind('.'))).first;
            read_log(sys::join_path(directory_->path(), name), program, visit);
        }
    }
    return programs;
}

} // namespace belljar::audit
