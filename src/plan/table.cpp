#include "belljar/plan/table.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::plan {
namespace {

using policy::Layer;
using Told = Shadowed::Told;

/// How much of a name a row spells out. A plain path is more specific than any glob.
std::size_t literal_letters(const Row& row) {
    const auto wildcards = std::ranges::count(row.glob, '*') + std::ranges::count(row.glob, '?');
    return row.glob.empty() ? SIZE_MAX : row.file.path.size() + row.glob.size() - wildcards;
}

/// Of several ledgers that cover a path, the one with the fewest exceptions counts.
auto weight(const Row& ledger) {
    return std::pair(ledger.role != Role::policy_file, ledger.personal);
}

} // namespace

std::string Row::text() const { return glob.empty() ? file.path : sys::join_path(file.path, glob); }

std::string Row::name() const { return fmt::format("{} ({})", text(), origin.text); }

bool Row::overrides(const Row& inner) const {
    return inner.origin.layer == Layer::preset && inner.kind != Kind::protect && is_users() &&
           kind != Kind::unlisted;
}

const Row& row_of(const Verdict& verdict) {
    return *std::visit([](const auto& each) { return each.row; }, verdict);
}

std::string_view database_of(std::string_view path) {
    const bool side =
        path.ends_with("-wal") || path.ends_with("-shm") || path.ends_with("-journal");
    return side ? path.substr(0, path.rfind('-')) : "";
}

void Table::add(Row row) {
    patterns_.add(row.file.path, row.glob, rows_.size());
    rows_.push_back(std::move(row));
}

/// The rows that cover a path, from the least specific to the most.
Table::Matches Table::matches(std::string_view path, Shape shape) const {
    Matches found = patterns_.matches(path);
    std::erase_if(found, [&](const PatternSet::Match& match) {
        const Row& row = rows_[match.id];
        return match.length == path.size() && shape == Shape::file && row.directory &&
               row.kind < Kind::read_only;
    });
    // A database's side files go with it, and a ledger's lock file too.
    const bool lock = path.ends_with(".lock");
    if (const std::string_view main = lock ? path.substr(0, path.rfind('.')) : database_of(path);
        !main.empty()) {
        for (const auto& [id, length] : patterns_.matches(main)) {
            const Row& row = rows_[id];
            if (length == main.size() && row.may_be_file() && row.role == Role::none &&
                (!lock || row.kind == Kind::protect)) {
                found.push_back({id, path.size()});
            }
        }
    }
    // Of two rows for one path the stronger layer's wins, and then the more restrictive.
    std::ranges::sort(found, {}, [&](const PatternSet::Match& match) {
        const Row& row = rows_[match.id];
        return std::tuple(match.length, literal_letters(row), row.origin.layer, row.kind, match.id);
    });
    return found;
}

/// The most specific match that is no ledger.
PatternSet::Match Table::best(const Matches& matches, bool with_outputs) const {
    PatternSet::Match found{0, 1};
    for (const PatternSet::Match& match : matches) {
        const Row& row = rows_[match.id];
        // The first row is only for want of another.
        if (match.id != 0 && row.kind != Kind::protect &&
            (with_outputs || row.kind != Kind::output) && !rows_[found.id].overrides(row)) {
            found = match;
        }
    }
    return found;
}

const Row& Table::seen_by(std::string_view path, Shape shape) const {
    return rows_[best(matches(path, shape), true).id];
}

Verdict Table::grant(const Row& row, std::string_view top) const {
    const bool cache = row.origin.layer == Layer::preset && !sys::is_within(top, shadowed_project);
    const bool own = row.role == Role::private_directories || row.role == Role::exchange;
    if (shadowed_project.empty() || row.kind == Kind::output || cache || own) {
        return Real{&row, top};
    }
    return Shadowed{&row};
}

Verdict Table::decide(const Question& question) const {
    const std::string_view path = question.path;
    const Matches found = matches(path, question.shape);
    const Row* ledger = nullptr;
    for (const PatternSet::Match& match : found) {
        const Row& row = rows_[match.id];
        if (row.kind == Kind::protect && (ledger == nullptr || weight(row) > weight(*ledger))) {
            ledger = &row;
        }
    }

    PatternSet::Match match = best(found, true);
    if (ledger == nullptr && rows_[match.id].kind == Kind::output && question.is_tracked) {
        const PatternSet::Match otherwise = best(found, false);
        const bool matters = rows_[otherwise.id].kind != Kind::write || !shadowed_project.empty();
        match = matters && question.is_tracked() ? otherwise : match;
    }
    const Row& row = ledger != nullptr ? *ledger : rows_[match.id];

    switch (row.kind) {
    case Kind::write:
    case Kind::output: return grant(row, path.substr(0, match.length));
    case Kind::private_:
    case Kind::hide: return Shadowed{&row};
    case Kind::empty:
        return Shadowed{&row, row.role == Role::cache ? Told::no : Told::as_discarded};
    case Kind::read_only: return Refused{&row, false};
    case Kind::unlisted:
    case Kind::protect: break;
    }

    if (row.kind == Kind::unlisted && question.shape == Shape::empty_directory) {
        if (const Row* listed = rooted_beneath(path, &Row::is_real)) {
            return shadowed_project.empty() ? Verdict(Real{listed, path}) : Shadowed{listed};
        }
        const auto is_private = [](const Row& each) { return each.kind == Kind::private_; };
        if (const Row* listed = rooted_beneath(path, is_private)) {
            return Shadowed{listed};
        }
    }
    if (!row.personal && question.is_known && question.is_known()) {
        return Shadowed{&row, Told::as_known};
    }
    if (!row.personal && sys::is_within(path, shadowed_project)) {
        return Shadowed{&row, Told::as_offence};
    }
    return Refused{&row};
}

Verdict Table::decide(const host::Resolved& file) const {
    return decide(
        {file.path, file.exists() && !file.is_directory() ? Shape::file : Shape::directory});
}

const Row* Table::beneath(std::string_view path, const Wanted& wanted) const {
    const auto id = patterns_.beneath(path, [&](std::size_t each) { return wanted(rows_[each]); });
    return id ? &rows_[*id] : nullptr;
}

const Row* Table::rooted_beneath(std::string_view path, const Wanted& wanted) const {
    const auto id =
        patterns_.rooted_beneath(path, [&](std::size_t each) { return wanted(rows_[each]); });
    return id ? &rows_[*id] : nullptr;
}

} // namespace belljar::plan
