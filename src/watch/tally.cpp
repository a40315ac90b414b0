#include "belljar/watch/tally.hpp"

#include "belljar/sys/text.hpp"

namespace belljar::watch {
namespace {

// Room for about two thousand kinds of ledger write, ten thousand known ones and a thousand others.
constexpr std::size_t ledger_budget = 900'000;
constexpr std::size_t known_budget = 4'500'000;
constexpr std::size_t other_budget = 400'000;

std::string key_of(const Attempt& attempt) {
    return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}{0}{7}", '\0', attempt.path,
                       attempt.operation, attempt.program, attempt.script, attempt.rule,
                       attempt.test.value_or(""), attempt.known);
}

} // namespace

bool Tally::has_room(bool ledger) const {
    return ledger ? ledger_bytes_ < ledger_budget : other_bytes_ < other_budget;
}

void Tally::add(Attempt attempt) {
    std::string key = key_of(attempt);
    if (!index_.contains(key) &&
        !(attempt.known ? known_bytes_ < known_budget : has_room(attempt.ledger))) {
        if (!attempt.ledger) {
            return;
        }
        overflowed_ = true;
        attempt = {.path = "(more)",
                   .operation = "write",
                   .ledger = true,
                   .program = "(several)",
                   .rule = attempt.rule,
                   .count = attempt.count,
                   .fails_run = attempt.fails_run,
                   .known = attempt.known};
        key = key_of(attempt);
    }
    const auto [entry, added] = index_.try_emplace(std::move(key), attempts_.size());
    if (added) {
        (attempt.known    ? known_bytes_
         : attempt.ledger ? ledger_bytes_
                          : other_bytes_) += sizeof attempt + entry->first.size();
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
            {Severity::gap, "Only the first writes that are no offence are listed."});
    }
    *this = {};
    return findings;
}

} // namespace belljar::watch
