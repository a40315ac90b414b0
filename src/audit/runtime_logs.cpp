#include "belljar/audit/runtime_logs.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/sys/embedded.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <map>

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

/// What Go's log leaves out, as far as the package's source shows it.
struct GoSource {
    struct Call {
        std::string file;
        std::uint32_t line = 0;
        std::string test; ///< Empty if the call is in another function.
    };

    /// The names that its tests pass to Setenv. testing.T.Setenv looks a variable up to restore it
    /// later, and the log does not tell that, or a read of the test's own value, apart.
    std::set<std::string, std::less<>> set;
    std::multimap<std::string, Call, std::less<>> reads;
};

/// The text that follows each `call` in a line, up to a quotation mark.
std::vector<std::string> literal_arguments(std::string_view line, std::string_view call) {
    std::vector<std::string> names;
    for (std::size_t at = 0; (at = line.find(call, at)) != std::string_view::npos;) {
        at += call.size();
        names.emplace_back(line.substr(at, line.find('"', at) - at));
    }
    return names;
}

void scan_go_file(const std::string& path, GoSource& source) {
    const bool has_tests = path.ends_with("_test.go");
    GoSource::Call here{path};
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
        ++here.line;
        if (line.starts_with("func ") || line.starts_with("var ")) {
            const bool is_test =
                has_tests && line.starts_with("func Test") && !line.starts_with("func TestMain(");
            here.test = is_test ? line.substr(0, line.find('(')).substr(line.find('T')) : "";
        }
        for (const std::string& name : literal_arguments(has_tests ? line : "", ".Setenv(\"")) {
            source.set.insert(name);
        }
        for (const char* call : {".Getenv(\"", ".LookupEnv(\""}) {
            for (const std::string& name : literal_arguments(line, call)) {
                source.reads.emplace(name, here);
            }
        }
    }
}

GoSource scan_go_package(const std::string& directory) {
    GoSource source;
    for (const std::string& name : sys::list_directory(directory)) {
        if (name.ends_with(".go")) {
            scan_go_file(sys::join_path(directory, name), source);
        }
    }
    return source;
}

void read_log(const std::string& path, std::string_view program,
              const std::function<void(const Event&)>& visit) {
    const std::string package(
        sys::trim(sys::read_file(path + std::string(directory_suffix)).value_or("")));
    const GoSource go = scan_go_package(package);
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
        } else if ((verb == "copy" || (verb == "getenv" && !go.set.contains(rest))) &&
                   seen.insert(line).second) {
            const std::size_t colon = place.rfind(':');
            const std::string_view source = std::string_view(place).substr(0, colon);
            const auto number = sys::parse_number(std::string_view(place).substr(colon + 1));
            Event event{.kind = verb == "copy" ? Event::Kind::copy : Event::Kind::read,
                        .subject = rest,
                        .program = program,
                        .test = test,
                        .file = source,
                        .line = static_cast<std::uint32_t>(number.value_or(0)),
                        .by_script = !source.empty()};
            // Of several calls, any may be one that did not run.
            if (go.reads.count(rest) == 1) {
                const GoSource::Call& call = go.reads.find(rest)->second;
                event.test = call.test;
                event.file = call.file;
                event.line = call.line;
            }
            visit(event);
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
