#include "belljar/report/known.hpp"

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

#include <set>

namespace belljar::report {
namespace {

using policy::KnownWrite;
using Pairs = std::set<std::pair<std::string, std::string>>;

Pairs pairs_of(const std::vector<KnownWrite>& entries) {
    Pairs pairs;
    for (const KnownWrite& entry : entries) {
        pairs.emplace(entry.test, entry.path);
    }
    return pairs;
}

/// An entry that one sandbox did not meet is still in use if another did, or if its test was
/// skipped. One with no test may be of any part of the suite, so it stays until a test takes it
/// over.
Pairs out_of_date(const Report& report) {
    std::set<std::string> skipped;
    for (const Test& test : report.tests.value_or(std::vector<Test>())) {
        if (test.outcome == TestStatus::skipped) {
            skipped.insert(test.name);
        }
    }
    std::set<std::string> taken_over;
    for (const KnownWrite& entry : report.known.added) {
        taken_over.insert(entry.path);
    }
    const Pairs met = pairs_of(report.known.met);
    Pairs pairs = pairs_of(report.known.missed);
    std::erase_if(pairs, [&](const auto& pair) {
        const auto& [test, path] = pair;
        return met.contains(pair) || skipped.contains(test) ||
               (test.empty() && !taken_over.contains(path));
    });
    return pairs;
}

/// Changes the list as it is now, which another update may have changed since this run began.
Result<> rewrite(const Report& report, const sandbox::Request& request) {
    const std::string& file = request.policy.known_file;
    std::vector<KnownWrite> added = report.known.added;
    const auto globs = learnt_globs(added, request);
    for (KnownWrite& entry : added) {
        const auto glob = globs.find(entry.path);
        if (glob != globs.end() && glob->second != literal_entry(entry.path)) {
            entry.path = glob->second;
        }
    }
    const Pairs gone = out_of_date(report);

    // The file is replaced, so the lock is on its directory. Some file systems have none to give.
    const sys::Fd lock(::open(std::string(sys::parent_path(file)).c_str(), O_RDONLY | O_CLOEXEC));
    while (::flock(lock.get(), LOCK_EX) != 0 && errno == EINTR) {
    }
    const auto text = ::access(file.c_str(), F_OK) == 0
                          ? sys::read_file(file, policy::max_known_bytes)
                          : Result<std::string>();
    auto entries = text.and_then(
        [](const std::string& all) { return policy::parse_known(all, policy::known_file_name); });
    if (!entries) {
        return failure(entries);
    }
    if (entries->empty() && added.empty()) {
        say(fmt::format("no ledger write occurred, so {} needs no entry", policy::known_file_name));
        return {};
    }
    const std::size_t removed = std::erase_if(*entries, [&](const KnownWrite& each) {
        return gone.contains({each.test, each.path});
    });
    entries->insert(entries->end(), added.begin(), added.end());
    return sys::OutputFile::prepare(file)
        .and_then(
            [&](const sys::OutputFile& out) { return out.write(policy::render_known(*entries)); })
        .map([&] {
            say(fmt::format("updated {}: {} added, {} removed", policy::known_file_name,
                            pairs_of(added).size(), removed));
        });
}

void point_out(const Pairs& gone) {
    constexpr std::size_t most_lines = 10;
    std::string lines;
    std::size_t count = 0;
    for (auto next = gone.begin(); next != gone.end() && ++count <= most_lines; ++next) {
        lines += '\n' + sys::printable(fmt::format("{}  {}", next->first, next->second));
    }
    say(fmt::format("{} of {} no longer {}; --update-known removes {}{}",
                    sys::counted(gone.size(), "line"), policy::known_file_name,
                    gone.size() == 1 ? "occurs" : "occur", gone.size() == 1 ? "it" : "them",
                    lines));
}

} // namespace

std::map<std::string, std::string> learnt_globs(const std::vector<KnownWrite>& added,
                                                const sandbox::Request& request) {
    std::vector<std::string> paths;
    for (const KnownWrite& entry : added) {
        if (!policy::looks_like_address(entry.path) && !entry.path.starts_with('@')) {
            paths.push_back(entry.path);
        }
    }
    return globs_for(paths, request.policy.project, request.caller->home);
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
        say(fmt::format("{} blocked ({})", sys::counted(writes, "known write"),
                        policy::known_file_name));
    }
    if (const Pairs gone = out_of_date(report); !gone.empty() && !quiet) {
        point_out(gone);
    }
    return {};
}

} // namespace belljar::report
