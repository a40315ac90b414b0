#pragma once

#include "belljar/plan/patterns.hpp"
#include "belljar/plan/rules.hpp"

#include <variant>

// Every key, preset and default is a row of one table, and Table::decide() judges each path.
namespace belljar::plan {

/// From the least restrictive to the most.
enum class Kind {
    write,
    output,   ///< As `write`, unless git tracks the file.
    private_, ///< Shadowed.
    hide,     ///< Shadowed, and starts absent.
    empty,    ///< A shadowed directory that starts empty: HOME, /tmp and its kind.
    read_only,
    unlisted, ///< No rule allows a write, so it is refused, and is an offence.
    protect,  ///< The same, and no other row overrides it.
};

/// What a row of belljar's own stands for, where that matters beyond its kind.
enum class Role {
    none,
    project,
    git,
    policy_file,
    private_directories,
    exchange, ///< A directory or a FIFO through which the command talks to its caller.
    home,
    temporary,
    cache, ///< A part of an `empty` row whose writes nobody needs to hear of.
};

struct Row {
    Kind kind = Kind::unlisted;
    host::Resolved file; ///< The part before the first wildcard.
    policy::Origin origin;
    Role role = Role::none;
    std::string glob;       ///< The rest, relative to `file`; usually empty.
    bool directory = false; ///< It was written with a trailing slash.
    bool personal = false;  ///< A ledger that neither belljar.known nor "warn" excuses.

    std::string text() const;
    /// "PATH (ORIGIN)".
    std::string name() const;
    bool is_real() const { return kind == Kind::write || kind == Kind::output; }
    bool is_users() const { return origin.layer >= policy::Layer::file; }
    /// What a preset lists gives way to the rule around it if the user wrote that rule.
    bool overrides(const Row& inner) const;
    bool may_be_file() const { return !directory && !(glob.empty() && file.is_directory()); }
};

/// The write changes the real file.
struct Real {
    const Row* row;
    std::string_view top; ///< The start of the path that the row matched.
};

/// The write succeeds, and nothing real changes.
struct Shadowed {
    enum class Told { no, as_discarded, as_known, as_offence };
    const Row* row;
    Told told = Told::no;
};

/// The write fails.
struct Refused {
    const Row* row;
    bool offence = true; ///< It fails its test.
};

using Verdict = std::variant<Real, Shadowed, Refused>;

const Row& row_of(const Verdict& verdict);

/// The database that `path` is one of SQLite's side files of; or empty.
std::string_view database_of(std::string_view path);

enum class Shape {
    file,
    directory,
    empty_directory, ///< One that is being made or removed, perhaps on the way to a listed path.
};

/// A path, with the facts that a verdict can depend on. Those that cost time are asked on demand.
struct Question {
    std::string_view path; ///< Normal, with no links in it.
    Shape shape = Shape::file;
    std::function<bool()> is_tracked;
    std::function<bool()> is_known; ///< belljar.known lists it for the test that writes.
};

class Table {
public:
    /// With no other row, every write is refused.
    Table() { add({Kind::unlisted, {"/", host::FileType::directory}}); }

    void add(Row row);
    const std::vector<Row>& rows() const { return rows_; }

    Verdict decide(const Question& question) const;
    Verdict decide(const host::Resolved& file) const;

    /// The row that decides what the command sees at a path: ledgers have no say in that.
    const Row& seen_by(std::string_view path, Shape shape = Shape::directory) const;

    /// A row that `wanted` accepts, and that could match something beneath `path`; or null.
    using Wanted = std::function<bool(const Row&)>;
    const Row* beneath(std::string_view path, const Wanted& wanted) const;
    /// The same for one that names `path` as one of its directories, with no wildcard.
    const Row* rooted_beneath(std::string_view path, const Wanted& wanted) const;

    /// If not empty, this project and the `write` paths are shadowed, but for outputs and caches.
    std::string shadowed_project;

private:
    using Matches = std::vector<PatternSet::Match>;

    Matches matches(std::string_view path, Shape shape) const;
    PatternSet::Match best(const Matches& matches, bool with_outputs) const;
    Verdict grant(const Row& row, std::string_view top) const;

    std::vector<Row> rows_;
    PatternSet patterns_;
};

} // namespace belljar::plan
