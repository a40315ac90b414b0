#include "belljar/audit/reads.hpp"

#include "belljar/audit/log.hpp"
#include "belljar/audit/runtime_logs.hpp"
#include "belljar/conditions/preloaded.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include "preload/executable.h"
#include "preload/log.h"
#include "preload/variables.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace belljar::audit {
namespace {

/// What libc and everyday tools look up about the terminal, the locale and the login session. Every
/// interactive shell has some of these, so tools and libraries may read them; the suite's own
/// scripts may not.
constexpr std::array ambient_names = {
    "LC_*",     "LANGUAGE", "TERM",  "TERM_PROGRAM*", "COLORTERM", "COLUMNS", "LINES",
    "*_COLORS", "SHELL",    "PAGER", "EDITOR",        "VISUAL",    "XDG_*"};

/// A shell keeps these up to date itself, whatever it inherits.
constexpr std::array shell_names = {"PWD", "OLDPWD", "SHLVL", "_"};

bool is_suites_script(const Event& event) {
    const std::string_view file = event.file;
    return event.by_script && !file.starts_with("<frozen ") && !file.starts_with("/usr/bin/") &&
           file.find("/lib/python3") == std::string_view::npos &&
           file.find("/node_modules/") == std::string_view::npos;
}

bool is_excused(const std::string& name, bool by_script, const policy::Policy& policy) {
    const auto matches = [&](const std::string& pattern) {
        return plan::name_matches(pattern, name);
    };
    return std::ranges::any_of(policy.audit_ignore, matches, &policy::NameRule::name) ||
           std::ranges::any_of(shell_names, matches) ||
           (!by_script && std::ranges::any_of(ambient_names, matches));
}

std::optional<std::string> if_any(std::string_view text) {
    return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

std::optional<std::string> location_of(const Event& event, const std::string& project) {
    if (event.file.empty()) {
        return std::nullopt;
    }
    std::string file(event.file.substr(event.file.starts_with("./") ? 2 : 0));
    if (file.starts_with('/')) {
        file = std::string(sys::short_path(sys::normal_path(file), project));
    }
    return fmt::format("{}:{}", file, event.line);
}

template <class Item, class Key> void sort_unique(std::vector<Item>& items, Key key) {
    std::ranges::sort(items, {}, key);
    const auto same = [&](const Item& left, const Item& right) { return key(left) == key(right); };
    items.erase(std::unique(items.begin(), items.end(), same), items.end());
}

/// Turns the log's events into the report's lists.
class EventCollector {
public:
    /// `granted` is what the policy alone gives the command.
    EventCollector(const sandbox::Request& request, plan::Variables granted, bool all_names,
                   Reads& reads)
        : request_(request), granted_(std::move(granted)), all_names_(all_names), reads_(reads) {}

    void add(const Event& event) {
        const std::string program(event.program);
        const auto location = location_of(event, request_.policy.project);
        if (event.kind == Event::Kind::copy) {
            if (has_room({"", program, location})) {
                reads_.audit.copies.push_back({program, location, if_any(event.test)});
            }
        } else if (event.kind == Event::Kind::unobserved) {
            reads_.audit.unobserved.push_back({program, std::string(event.subject)});
        } else if (event.kind == Event::Kind::run) {
            add_run(event);
        } else if (event.kind == Event::Kind::mention ||
                   (!event.subject.empty() && !gave_own_value(event))) {
            add_read(event, location);
        }
    }

    void finish() {
        std::erase_if(reads_.mentioned_leaks,
                      [&](const std::string& name) { return reads_.leaks.contains(name); });
        sort_unique(reads_.audit.reads, [](const report::Read& read) {
            return std::tie(read.name, read.program, read.location, read.test);
        });
        std::ranges::stable_sort(reads_.audit.reads, {}, &report::Read::state);
        sort_unique(reads_.audit.copies, [](const report::Copy& copy) {
            return std::tie(copy.program, copy.location, copy.test);
        });
        sort_unique(reads_.audit.unobserved, [](const report::Unobserved& process) {
            return std::tie(process.program, process.reason);
        });
        sort_unique(reads_.audit.programs, [](const report::Dependency& run) {
            return std::tie(run.target, run.program, run.test);
        });
    }

private:
    /// A variable's name, or none for a copy; the program; and its file and line.
    using Place = std::tuple<std::string, std::string, std::optional<std::string>>;

    /// A program that the run made is not on the real disk, and so is left out.
    void add_run(const Event& event) {
        const bool sought = event.subject.find('/') == std::string_view::npos;
        for (const std::string_view directory : sys::split(sought ? event.file : "", ':')) {
            const std::string path =
                sought ? sys::join_path(directory, event.subject) : std::string(event.subject);
            if (!path.starts_with('/') || ::access(path.c_str(), X_OK) != 0) {
                continue;
            }
            const std::string normal = sys::normal_path(path);
            if (!conditions::is_on_every_machine(normal, request_) &&
                reads_.audit.programs.size() < Reads::most_entries) {
                reads_.audit.programs.push_back(
                    {normal, std::string(event.program), if_any(event.test)});
            }
            return;
        }
    }

    /// A read or a mention.
    void add_read(const Event& event, const std::optional<std::string>& location) {
        const std::string name(event.subject);
        const std::string program(event.program);
        const bool mention = event.kind == Event::Kind::mention;
        const report::ReadState state = state_of(name);
        if (state == report::ReadState::withheld &&
            !is_excused(name, is_suites_script(event), request_.policy)) {
            (mention ? reads_.mentioned_leaks : reads_.leaks).insert(name);
        }
        if ((all_names_ || state != report::ReadState::unset) &&
            has_room({name, program, location})) {
            reads_.audit.reads.push_back({name, mention ? report::ReadState::mentioned : state,
                                          program, location, if_any(event.test)});
        }
    }

    bool has_room(Place place) {
        const bool room =
            places_.insert(std::move(place)).second ||
            reads_.audit.reads.size() + reads_.audit.copies.size() < Reads::most_entries;
        reads_.all_tests = reads_.all_tests && room;
        return room;
    }

    bool gave_own_value(const Event& event) const {
        const auto started_with = [&](const plan::Variables& variables) {
            const auto found = variables.find(event.subject);
            return found != variables.end() &&
                   event.value == log_fingerprint(found->second.value.c_str(),
                                                  reads_.outcome.directories.root.c_str());
        };
        return event.value != FINGERPRINT_UNSET && !started_with(reads_.outcome.environment) &&
               !started_with(granted_);
    }

    report::ReadState state_of(std::string_view name) const {
        if (const auto found = granted_.find(name); found != granted_.end()) {
            return found->second.inherited ? report::ReadState::passed : report::ReadState::set;
        }
        return request_.caller->variable(name) != nullptr ? report::ReadState::withheld
                                                          : report::ReadState::unset;
    }

    const sandbox::Request& request_;
    plan::Variables granted_;
    bool all_names_;
    Reads& reads_;
    std::set<Place> places_;
};

/// Every name that can have a value when the command starts, on either backend.
std::set<std::string> known_names(const host::Caller& caller, const plan::Variables& widest) {
    std::set<std::string> names;
    for (const auto& entry : caller.environment) {
        names.insert(entry.first);
    }
    for (const auto& entry : widest) {
        names.insert(entry.first);
    }
    return names;
}

Result<plan::Variables> granted_by_policy(const sandbox::Request& request,
                                          const sandbox::Outcome& outcome) {
    const auto cache = outcome.environment.find("XDG_CACHE_HOME");
    const bool private_cache =
        cache != outcome.environment.end() && cache->second.value == outcome.directories.cache();
    return plan::make_environment(
        request.policy, *request.caller, {},
        {outcome.directories, ::isatty(request.stdio[1]) != 0, private_cache});
}

} // namespace

Result<Reads> watch_reads(sandbox::Request request, bool all_names) {
    const auto widest = plan::make_environment(request.policy, *request.caller, request.options,
                                               {.terminal = true, .private_cache = true});
    if (!widest) {
        return failure(widest);
    }
    const auto log = Log::create(known_names(*request.caller, *widest), all_names);
    if (!log) {
        return failure(log);
    }
    const executable first = conditions::carry_library(request, CARRIER_LIBRARY, "audit.so");
    if (first.preload) {
        request.options.exchange.push_back(log->directory());
        request.options.additions.push_back({CARRIER_STATE, "0,0," + log->path()});
    }
    const bool in_go =
        first.obstacle != nullptr && std::string_view(first.obstacle).starts_with("Go ");
    const auto runtime_logs = RuntimeLogs::attach(request, *widest, in_go);
    if (!runtime_logs) {
        return failure(runtime_logs);
    }
    auto outcome = sandbox::run(request);
    if (!outcome) {
        return failure(outcome);
    }
    auto granted = granted_by_policy(request, *outcome);
    if (!granted) {
        return failure(granted);
    }

    Reads reads{.outcome = std::move(*outcome)};
    if (first.obstacle != nullptr) {
        reads.audit.unobserved.push_back({first.name, first.obstacle});
    } else if (first.name[0] != 0 && !log->joined()) {
        reads.library_failed = true;
        reads.audit.unobserved.push_back(
            {first.name, "the audit's library did not load; is /tmp mounted noexec?"});
    }
    EventCollector collector(request, std::move(*granted), all_names, reads);
    const auto add = [&](const Event& event) { collector.add(event); };
    const auto search = reads.outcome.environment.find("PATH");
    add({.kind = Event::Kind::run,
         .subject = request.command.front(),
         .program = "belljar",
         .file = search == reads.outcome.environment.end() ? "" : search->second.value.c_str()});
    reads.complete = log->read(add);
    const auto logging = runtime_logs->read(add);
    for (report::Unobserved& process : reads.audit.unobserved) {
        if (logging.contains(process.program)) {
            process.reason = "Go logs no read that comes before the tests, as in init()";
        }
    }
    reads.saw_any_program = log->observed() || !logging.empty();
    collector.finish();
    return reads;
}

} // namespace belljar::audit
