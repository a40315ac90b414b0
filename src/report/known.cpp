#include "belljar/report/known.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/policy/address.hpp"
#include "belljar/policy/known.hpp"
#include "belljar/report/globs.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/output_file.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

namespace belljar::report {
namespace {

using policy::KnownWrite;
using Entries = std::set<KnownWrite>;

/// Whether the command may run only a part of the suite: it starts below the project's top, or an
/// argument looks like a file.
bool may_select_tests(const sandbox::Request& request) {
    const auto selects = [](const std::string& word) {
        return word != "./..." &&
               (word.find_first_of("./") != sys::npos || ::access(word.c_str(), F_OK) == 0);
    };
    return request.caller->directory != request.policy.project ||
           (!request.command.empty() &&
            std::any_of(request.command.begin() + 1, request.command.end(), selects));
}

/// The entries whose tests ran to their end without them. One with no test may be of any part of
/// the suite.
Entries unneeded(const Report& report) {
    std::set<std::string> skipped;
    for (const Test& test : report.tests.value_or(std::vector<Test>())) {
        if (test.outcome == TestStatus::skipped) {
            skipped.insert(test.name);
        }
    }
    const Entries met(report.known.met.begin(), report.known.met.end());
    Entries entries;
    for (const KnownWrite& entry : report.known.missed) {
        const std::string name = policy::plain_name(entry.test);
        if (!name.empty() && !skipped.contains(name) && !met.contains(entry)) {
            entries.insert(entry);
        }
    }
    return entries;
}

/// What an update removes. A former name may stand for tests of several files, so its entries go
/// only after a run that shows every sign of being the whole suite's.
Entries out_of_date(const Report& report, const sandbox::Request& request) {
    Entries gone = unneeded(report);
    const Entries met(report.known.met.begin(), report.known.met.end());
    const bool whole =
        report.exit_code == 0 && !may_select_tests(request) &&
        std::ranges::all_of(request.policy.known.all(), [&](const KnownWrite& entry) {
            return !policy::is_former(entry.test) || met.contains(entry) || gone.contains(entry);
        });
    std::erase_if(gone, [&](const KnownWrite& entry) {
        // In a clean checkout, the test may make the directory that this one has already.
        return (policy::is_former(entry.test) && !whole) ||
               host::real_disk()
                   .resolve(sys::join_path(request.policy.project, entry.path))
                   .is_directory();
    });
    for (const KnownWrite& entry : met) {
        const std::string name = policy::plain_name(entry.test);
        const bool same_name = !name.empty() && met.contains({name, entry.path});
        if (request.options.update_known && policy::is_former(entry.test) && (whole || same_name)) {
            gone.insert(entry);
        }
    }
    return gone;
}

/// The entries that the run needed, with globs for the names that change.
Entries needed(const Report& report, const sandbox::Request& request) {
    std::vector<KnownWrite> added = report.known.added;
    const auto globs = learnt_globs(added, report.blocked, request);
    for (KnownWrite& entry : added) {
        const auto glob = globs.find(entry.path);
        if (glob != globs.end() && glob->second != literal_entry(entry.path)) {
            entry.path = glob->second;
        }
    }
    Entries entries(added.begin(), added.end());
    std::ranges::copy_if(report.known.met, std::inserter(entries, entries.end()),
                         [](const KnownWrite& entry) { return !policy::is_former(entry.test); });
    return entries;
}

void say_updated(const Entries& before, const Entries& after) {
    const auto count_missing = [](const Entries& from, const Entries& in) {
        return std::ranges::count_if(from, [&](const KnownWrite& entry) {
            const std::string name = policy::plain_name(entry.test);
            return !in.contains({name, entry.path}) &&
                   !in.contains({policy::as_former(name), entry.path});
        });
    };
    say(fmt::format("updated {}: {} added, {} removed", policy::known_file_name,
                    count_missing(after, before), count_missing(before, after)));
    if (std::ranges::any_of(after, policy::is_former, &KnownWrite::test)) {
        say("the lines above \"# Format 2\" are kept for tests that this run may have left out.\n"
            "They can excuse a new test too, so delete them once you have updated from every "
            "test.");
    }
}

/// Changes the list as it is now, which another update may have changed since this run began.
Result<> rewrite(const Report& report, const sandbox::Request& request) {
    const std::string& file = request.policy.known_file;
    const Entries gone = out_of_date(report, request);
    Entries after = needed(report, request);

    // The file is replaced, so the lock is on its directory. Some file systems have none to give.
    const sys::Fd lock(::open(std::string(sys::parent_path(file)).c_str(), O_RDONLY | O_CLOEXEC));
    while (::flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) {
    }
    const auto text = ::access(file.c_str(), F_OK) == 0
                          ? sys::read_file(file, policy::max_known_bytes)
                          : Result<std::string>();
    const auto before = text.and_then(
        [](const std::string& all) { return policy::parse_known(all, policy::known_file_name); });
    if (!before) {
        return failure(before);
    }
    if (before->empty() && after.empty()) {
        say(fmt::format("no ledger write occurred, so {} needs no entry", policy::known_file_name));
        return {};
    }
    std::ranges::copy_if(*before, std::inserter(after, after.end()),
                         [&](const KnownWrite& entry) { return !gone.contains(entry); });
    // A list that all may write would be refused. belljar starts no program after this.
    ::umask(::umask(0) | S_IWOTH);
    return sys::OutputFile::prepare(file)
        .and_then([&](const sys::OutputFile& out) {
            return out.write(policy::render_known({after.begin(), after.end()}));
        })
        .map([&] {
            say_updated({before->begin(), before->end()}, after);
        });
}

void point_out(const Entries& gone) {
    constexpr std::size_t most_lines = 10;
    std::string lines;
    std::size_t count = 0;
    for (auto next = gone.begin(); next != gone.end() && ++count <= most_lines; ++next) {
        lines += '\n' +
                 sys::printable(fmt::format("{}  {}", policy::plain_name(next->test), next->path));
    }
    say(fmt::format("{} of {} no longer {}; --update-known removes {}{}",
                    sys::counted(gone.size(), "line"), policy::known_file_name,
                    gone.size() == 1 ? "occurs" : "occur", gone.size() == 1 ? "it" : "them",
                    lines));
}

} // namespace

std::map<std::string, std::string> learnt_globs(const std::vector<KnownWrite>& added,
                                                const std::vector<watch::Attempt>& attempts,
                                                const sandbox::Request& request) {
    std::vector<std::string> paths;
    for (const KnownWrite& entry : added) {
        if (!policy::looks_like_address(entry.path) && !entry.path.starts_with('@')) {
            paths.push_back(entry.path);
        }
    }
    return globs_for(paths, attempts, request.policy.project, request.caller->home);
}

Result<> start_updating_known(sandbox::Request& request) {
    if (request.policy.known_file.empty()) {
        return fail("--update-known writes belljar.known beside the policy; leave out --no-policy");
    }
    request.options.update_known = true;
    return sys::OutputFile::prepare(request.policy.known_file).map([](const auto&) {});
}

Result<> settle_known(const Report& report, const sandbox::Request& request, bool quiet) {
    if (report.tests && !quiet) {
        say_discarded(report.discarded, request.policy);
    }
    if (request.options.update_known) {
        return rewrite(report, request);
    }
    std::uint64_t writes = 0;
    for (const watch::Attempt& attempt : report.blocked) {
        writes += attempt.known ? attempt.count : 0;
    }
    if (writes > 0 && !quiet) {
        say(fmt::format("{} blocked from the real files ({})", sys::counted(writes, "known write"),
                        policy::known_file_name));
    }
    if (const Entries gone = out_of_date(report, request); !gone.empty() && !quiet) {
        point_out(gone);
    }
    return {};
}

} // namespace belljar::report
