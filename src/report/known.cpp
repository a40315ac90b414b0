#include "belljar/report/known.hpp"

#include "belljar/policy/known.hpp"
#include "belljar/report/messages.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/output_file.hpp"
#include "belljar/sys/text.hpp"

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

/// An entry that one sandbox did not meet is still in use if another did.
Pairs out_of_date(const Report& report) {
    Pairs pairs = pairs_of(report.known.missed);
    for (const auto& pair : pairs_of(report.known.met)) {
        pairs.erase(pair);
    }
    return pairs;
}

Result<> rewrite(const Report& report, const policy::Policy& policy) {
    const Pairs gone = out_of_date(report);
    std::vector<KnownWrite> entries(policy.known.all().begin(), policy.known.all().end());
    std::erase_if(entries, [&](const KnownWrite& each) {
        return gone.contains({each.test, each.path});
    });
    entries.insert(entries.end(), report.known.added.begin(), report.known.added.end());
    if (entries.empty() && policy.known.all().empty()) {
        say(fmt::format("no ledger write occurred, so {} needs no entry", policy::known_file_name));
        return {};
    }
    return sys::OutputFile::prepare(policy.known_file)
        .and_then(
            [&](const sys::OutputFile& file) { return file.write(policy::render_known(entries)); })
        .map([&] {
            say(fmt::format("updated {}: {} added, {} removed", policy::known_file_name,
                            pairs_of(report.known.added).size(), gone.size()));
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

Result<> start_updating_known(sandbox::Request& request) {
    if (request.policy.known_file.empty()) {
        return fail("--update-known writes belljar.known beside the policy; leave out --no-policy");
    }
    request.options.update_known = true;
    return sys::OutputFile::prepare(request.policy.known_file).map([](const auto&) {});
}

Result<> settle_known(const Report& report, const sandbox::Request& request, bool quiet) {
    if (request.options.update_known) {
        return rewrite(report, request.policy);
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
