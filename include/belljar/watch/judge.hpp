#pragma once

#include "belljar/plan/table.hpp"
#include "belljar/watch/view.hpp"

#include <unordered_set>

namespace belljar::watch {

/// Asks the table about real files, and finds out the facts that it asks for in turn.
class Judge {
public:
    /// `rules` outlive it. `caller` is for reading nested policies and starting git.
    Judge(const plan::Restrictions& rules, const host::Caller& caller);

    /// The rules' table, with the rows of the nested policies that writes have come to.
    const plan::Table& table() const { return grown_ ? *grown_ : rules_.table; }

    /// Takes all the names of a place: it is a ledger if any of them is.
    plan::Verdict decide(const Place& place, plan::Shape shape,
                         const std::function<bool()>& is_known = {});

    /// Whether changing this real file would change one that has a name where no write is real.
    bool has_refused_name(const struct stat& file, std::string_view likeliest_directory);
    /// Notes that the run gives a file one more name.
    void note_link(const struct stat& file, std::string_view likeliest_directory);

    const Notes& notes() const { return notes_; }

private:
    using Inode = std::pair<dev_t, ino_t>;
    struct Names {
        nlink_t links = 0;    ///< How many it had when they were counted.
        nlink_t writable = 0; ///< How many of those were found where a write is real.
    };

    void enter(std::string_view directory);
    bool is_tracked(const std::string& path);
    void count_names(const Inode& wanted, std::string_view likeliest_directory);

    const plan::Restrictions& rules_;
    const host::Caller& caller_;
    timespec began_{};
    std::optional<plan::Table> grown_;
    std::unordered_set<std::size_t> entered_;      ///< Hashes of directories.
    std::optional<std::set<std::string>> tracked_; ///< The outputs that git tracks.
    std::map<Inode, Names> names_;
    Notes notes_;
};

/// The files that git tracks at or beneath `path`, by their absolute paths. Nothing if git fails.
std::optional<std::vector<std::string>> tracked_files(const std::string& git_top,
                                                      const std::string& path);

} // namespace belljar::watch
