#pragma once

#include "belljar/watch/scope.hpp"

namespace belljar::watch {

/// What a toolchain merely tries, and does as well without: saving bytecode, refreshing git's
/// index, and hard-linking git's objects into a clone.
bool is_opportunistic(const Write& write, const Place& place);

/// Where one of a write's places is changed.
struct Route {
    enum Way {
        kernel, ///< In the sandbox's own directories, which the kernel lets the command write.
        shadow,
        host,
        lent, ///< On the host, in /tmp, until the run ends.
        refused,
    };

    const Place* place = nullptr;
    Way way = refused;
    Scope* scope = nullptr; ///< Whose verdict it is.
    plan::Verdict verdict;
    bool provisional = false;

    const plan::Row& row() const { return row_of(verdict); }
};

/// From the verdicts on a write to where it goes. It changes nothing.
class Routes {
public:
    Routes(const Case& in, const Write& write);

    /// For the places that have a name.
    const std::vector<Route>& all() const { return routes_; }

    Route route(const Place& place) const;
    void judge(Route& route) const;
    bool is_link_source(const Place& place) const;
    /// A mount point cannot be removed, so the shadow hides it until it is made again.
    static bool is_overlay(const Route& route);
    /// Whether a rule lets a file in the same directory be written, or the known list does.
    bool is_beside_listed_file(Scope& scope, const Place& place) const;
    bool lacks_directory(const Place& place) const;
    /// A rule that names a missing path has it made when it is first written.
    static bool gets_directory(const Route& route);
    Attempt attempt_of(const Route& route) const;
    std::string allowing_entry(const Route& route) const;

private:
    plan::Verdict decide(Scope& scope, const Place& place, plan::Shape shape) const;
    /// Replacing a symlink on the path to a ledger redirects the ledger, and moving a directory on
    /// that path takes it along. Both count as writes to it.
    const plan::Row* ledger_beyond(const Scope& scope, const Place& place) const;
    bool is_output_in_known_directory(const Route& route) const;
    Route::Way way_of_shadowed(const Route& route) const;
    Route::Way way_of_real(const Route& route, const plan::Real& real) const;

    const Case& in_;
    const Write& write_;
    const Trap& trap_;
    std::vector<Route> routes_;
};

/// The errno with which the write is to fail, or 0. An offence is recorded.
int check_write(const Case& in, const Write& write, const Routes& routes);

} // namespace belljar::watch
