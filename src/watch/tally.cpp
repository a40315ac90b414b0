#include "belljar/watch/tally.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::watch {
namespace {

// Room for about ten thousand kinds of known write, two thousand ledger writes and a thousand
// others.
constexpr std::array<std::size_t, 3> budgets{4'500'000, 900'000, 400'000};

std::string key_of(const Attempt& attempt) {
    return fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}{5}{0}{6}{0}{7}", '\0', attempt.path,
                       attempt.operation, attempt.program, attempt.script, attempt.rule,
                       attempt.test.value_or(""), attempt.known);
}

std::string directory_key(std::string_view path, const Attempt& attempt) {
    return fmt::format("{1}{0}{2}{0}{3}{0}{4}", '\0', path, attempt.rule, attempt.test.value_or(""),
                       attempt.known);
}

} // namespace

Tally::Group Tally::group_of(const Attempt& attempt) {
    return attempt.known ? known : attempt.ledger ? ledger : other;
}

Attempt* Tally::directory_around(const Attempt& attempt) {
    for (std::string_view above = attempt.path; attempt.shadowed && above.size() > 1;
         above = sys::parent_path(above)) {
        if (const auto found = directories_.find(directory_key(above, attempt));
            found != directories_.end()) {
            return &attempts_[found->second];
        }
    }
    return nullptr;
}

void Tally::add(Attempt attempt) {
    const Group group = group_of(attempt);
    std::string key = key_of(attempt);
    const bool crowded = bytes_.at(group) >= budgets.at(group) / 2 && !index_.contains(key);
    if (Attempt* directory = crowded ? directory_around(attempt) : nullptr) {
        directory->count += attempt.count;
        return;
    }
    if (crowded && bytes_.at(group) >= budgets.at(group)) {
        if (!attempt.ledger) {
            return;
        }
        overflowed_ = true;
        attempt = {.path = std::string(overflow),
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
        bytes_.at(group) += sizeof attempt + entry->first.size();
        if (attempt.shadowed && attempt.change == Change::new_directory) {
            directories_.emplace(directory_key(attempt.path, attempt), entry->second);
        }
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
    if (bytes_[other] >= budgets[other]) {
        findings.notes.push_back(
            {Severity::gap, "Only the first writes that are no offence are listed."});
    }
    *this = {};
    return findings;
}

} // namespace belljar::watch
