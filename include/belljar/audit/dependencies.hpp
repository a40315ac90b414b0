#pragma once

#include "belljar/conditions/home_files.hpp"
#include "belljar/report/report.hpp"

#include <tuple>

namespace belljar::audit {

/// Collects the personal files that a run reads and the addresses that it reaches, each with its
/// programs and tests, in bounded memory.
class Dependencies {
public:
    /// Past this many of either kind, a known file or address gets no further test.
    static constexpr std::size_t most_entries = 20000;

    /// `untracked` has the absolute paths of the personal files in the project.
    Dependencies(conditions::HomeFiles home, std::set<std::string> untracked)
        : home_(std::move(home)), untracked_(std::move(untracked)) {}

    // These take what watch::Observers::read and ::connect are given.
    void add_read(const std::string& path, const watch::FindAuthor& author);
    void add_connection(const std::string& address, const watch::FindAuthor& author);

    /// The run has made this file, so what it holds is not the user's.
    void add_made(const std::string& path);

    // Sorted.
    std::vector<report::Dependency> files() const;
    std::vector<report::Dependency> connections() const;

    bool complete() const { return complete_; }

private:
    using Entry = std::tuple<std::string, std::string, std::optional<std::string>>;

    void add(std::set<Entry>& entries, const std::string& target, const watch::FindAuthor& author);

    conditions::HomeFiles home_;
    std::set<std::string> untracked_;
    std::set<std::string> made_;
    std::set<Entry> files_;
    std::set<Entry> connections_;
    bool complete_ = true;
};

/// The absolute paths of the project's personal files, each directory after all that is in it:
/// those that git does not track, and where git cannot say, the .env files at the top.
std::vector<std::string> personal_project_files(const sandbox::Request& request);

/// .env, .env.local and the like.
bool is_dotenv(std::string_view name);

} // namespace belljar::audit
