// Reads what the plugin logs. belljar_pytest/session.py describes the records.
#include "belljar/runners/pytest.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <unordered_map>

namespace belljar::runners::pytest {
namespace {

struct Record {
    char kind;
    std::string_view text;
};

std::vector<Record> records_of(std::string_view log) {
    std::vector<Record> records;
    // A record with no end was cut short by a kill.
    for (const std::string_view part : sys::split(log.substr(0, log.rfind('\0') + 1), '\0')) {
        if (!part.empty()) {
            records.push_back({part[0], part.substr(1)});
        }
    }
    return records;
}

} // namespace

std::string read_log(const std::string& exchange) {
    return sys::read_file(exchange + "/log").value_or("");
}

std::vector<Ran> parse_results(std::string_view log) {
    struct Running {
        std::size_t place;
        Verdict so_far;
    };
    std::vector<Ran> ran;
    std::unordered_map<std::string_view, Running> running;
    for (const auto& [kind, name] : records_of(log)) {
        if (kind == 'B') {
            running[name] = {ran.size(), Verdict::passed};
            ran.push_back({std::string(name), Verdict::failed});
        } else if (const auto test = running.find(name); test != running.end()) {
            auto& [place, so_far] = test->second;
            if (kind == 'E') {
                ran[place].verdict = so_far;
                running.erase(test);
            } else if (so_far != Verdict::failed) {
                so_far = kind == 'F' ? Verdict::failed : Verdict::skipped;
            }
        }
    }
    return ran;
}

Result<Listing> parse_listing(std::string_view log, const std::vector<std::string>& command) {
    Listing listing;
    std::vector<std::string> given;
    std::vector<std::string> kept;
    std::string path;
    int listings = 0;
    for (const auto& [kind, text] : records_of(log)) {
        switch (kind) {
        case 'L': ++listings; break;
        case 'A': given.emplace_back(text); break;
        case 'K': kept.emplace_back(text); break;
        case 'N': listing.whole_groups = false; break;
        case 'P': path = text; break;
        case 'T': {
            const std::string module(text.substr(0, text.find("::")));
            listing.tests.push_back({std::string(text), module.empty() ? path : module, path});
            break;
        }
        default: break;
        }
    }
    if (listings == 0) {
        return fail("no pytest loaded belljar's plugin, which needs pytest 7, Python 3.8, and a "
                    "PYTHONPATH that is neither replaced nor ignored (-I, -E)");
    }
    if (listings == 1 && given.size() < command.size() &&
        std::equal(given.rbegin(), given.rend(), command.rbegin())) {
        listing.stem.assign(command.begin(), command.end() - std::ssize(given));
        listing.stem.insert(listing.stem.end(), kept.begin(), kept.end());
    }
    return listing;
}

} // namespace belljar::runners::pytest
