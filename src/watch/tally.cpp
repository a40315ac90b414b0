#include "belljar/watch/tally.hpp"

#include "belljar/sys/text.hpp"

namespace belljar::watch {
namespace {

// Room for about two thousand kinds of ledger write, and a hundred others.
constexpr std::size_t ledger_budget = 700'000;
constexpr std::size_t other_budget = 30'000;

std::string key_of(const Attempt& attempt) {
    return fmt::format("{}{}{}{}{}{}{}{}{}{}{}", attempt.path, '\0', attempt.operation, '\0',
                       attempt.program, '\0', attempt.script, '\0', attempt.rule, '\0',
                       attempt.test.value_or(""));
}

} // namespace

bool Tally::has_room(bool ledger) const {
    return ledger ? ledger_bytes_ < ledger_budget : other_bytes_ < other_budget;
}

void Tally::add(Attempt attempt) {
    std::string key = key_of(attempt);
    if (!index_.contains(key) && !has_room(attempt.ledger)) {
        if (!attempt.ledger) {
            return;
        }
        overflowed_ = true;
        attempt = {"(more)",     "write", true,          "(several)",      "",
                   attempt.rule, {},      attempt.count, attempt.fails_run};
        key = key_of(attempt);
    }
    const auto [entry, added] = index_.try_emplace(std::move(key), attempts_.size());
    if (added) {
        (attempt.ledger ? ledger_bytes_ : other_bytes_) += sizeof attempt + entry->first.size();
        attempts_.push_back(std::move(attempt));
    } else {
        attempts_[entry->second].count += attempt.count;
    }
}

Findings Tally::take() {
    Findings findings{std::move(attempts_)};
    if (overflowed_) {
        findings.notes.push_back({Severity::gap,
                                  "There were too many kinds of blocked write to list; the rest "
                                  "are counted under the path \"(more)\"."});
    }
    if (!has_room(false)) {
        findings.notes.push_back(
            {Severity::gap, "Only the first writes to read-only paths are listed."});
    }
    *this = {};
    return findings;
}

} // namespace belljar::watch
