#include "belljar/watch/judge.hpp"

#include "belljar/host/git.hpp"
#include "belljar/plan/layout.hpp"
#include "belljar/policy/monorepo.hpp"
#include "belljar/policy/search.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/processes.hpp"
#include "belljar/sys/text.hpp"

#include <dirent.h>

namespace belljar::watch {

std::optional<std::vector<std::string>> tracked_files(const std::string& git_top,
                                                      const std::string& path) {
    const auto listing = host::ask_git(
        git_top, {"--literal-pathspecs", "ls-files", "-z", "--recurse-submodules", "--", path});
    if (!listing) {
        return std::nullopt;
    }
    std::vector<std::string> files;
    for (const std::string_view name : sys::split(*listing, '\0')) {
        if (!name.empty()) {
            files.push_back(sys::join_path(git_top, name));
        }
    }
    return files;
}

Judge::Judge(const plan::Restrictions& rules, const host::Caller& caller)
    : rules_(rules), caller_(caller) {
    ::clock_gettime(CLOCK_REALTIME, &began_);
}

/// Reads the policy of each directory on the way to this one, unless a write has been there before.
/// A policy that the run has written itself is a test's fixture.
void Judge::enter(std::string_view directory) {
    constexpr std::size_t most_remembered = 50'000;
    if (entered_.size() > most_remembered) {
        entered_.clear();
    }
    for (; directory != rules_.project && sys::is_within(directory, rules_.project) &&
           entered_.insert(std::hash<std::string_view>()(directory)).second;
         directory = sys::parent_path(directory)) {
        struct stat status {};
        if (::stat(sys::join_path(directory, policy::policy_file_name).c_str(), &status) != 0 ||
            std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >=
                std::pair(began_.tv_sec, began_.tv_nsec)) {
            continue;
        }
        const policy::Policy loaded{
            .project = rules_.project, .other_files = rules_.policy_files, .finds_nested = true};
        if (!grown_) {
            grown_ = rules_.table;
        }
        append(notes_, plan::add_nested_policy(
                           *grown_, policy::nested_ledgers(std::string(directory), caller_, loaded),
                           caller_, host::real_disk()));
    }
}

/// Asking git takes over a millisecond, so that waits for the first change to an output that
/// exists.
bool Judge::is_tracked(const std::string& path) {
    if (!sys::is_within(path, rules_.git_top)) {
        return false;
    }
    if (!tracked_) {
        const auto files = tracked_files(rules_.git_top, ".");
        if (!files) {
            notes_.push_back({Severity::gap, "git could not list the files that it tracks, so none "
                                             "of those among the outputs is protected."});
        }
        tracked_.emplace();
        for (const std::string& file : files.value_or(std::vector<std::string>{})) {
            if (table().seen_by(file, plan::Shape::file).kind == plan::Kind::output) {
                tracked_->insert(file);
            }
        }
    }
    return tracked_->contains(path);
}

plan::Verdict Judge::decide(const Place& place, plan::Shape shape,
                            const std::function<bool()>& is_known) {
    if (rules_.finds_nested) {
        enter(place.is(S_IFDIR) ? place.path : sys::parent_path(place.path));
    }
    for (const std::string& alias : place.aliases) {
        if (!alias.empty() && row_of(table().decide({alias, shape})).kind == plan::Kind::protect) {
            return table().decide({alias, shape, {}, is_known});
        }
    }
    const auto tracked = [&] {
        return place.exists && !place.is(S_IFDIR) && is_tracked(place.path);
    };
    return table().decide({place.path, shape, tracked, is_known});
}

/// Counts the names of every file with several, in one writable place after another, until it has
/// all of the one that is wanted.
void Judge::count_names(const Inode& wanted, std::string_view likeliest_directory) {
    std::map<Inode, Names> counted;
    std::set<std::string> seen;
    const auto visit = [&](const std::string& path, unsigned char type) {
        struct stat status {};
        if (type != DT_DIR && ::lstat(path.c_str(), &status) == 0 && status.st_nlink > 1 &&
            std::holds_alternative<plan::Real>(
                decide({path, true, 0, status}, plan::Shape::file)) &&
            seen.insert(path).second) {
            Names& names = counted[{status.st_dev, status.st_ino}];
            names = {status.st_nlink, names.writable + 1};
        }
        return sys::Next::enter;
    };
    const auto is_settled_by = [&](const host::Resolved& place) {
        if (place.is_directory()) {
            sys::walk(place.path, visit);
        } else {
            visit(place.path, DT_UNKNOWN);
        }
        const auto found = counted.find(wanted);
        return found != counted.end() && found->second.writable >= found->second.links;
    };
    const host::Disk& disk = host::real_disk();
    bool settled = is_settled_by(disk.resolve(std::string(likeliest_directory)));
    for (std::size_t index = 0; index < table().rows().size() && !settled; ++index) {
        if (const plan::Row row = table().rows()[index]; row.is_real()) {
            settled = std::ranges::any_of(plan::expand_glob(row.file.path, row.glob, disk),
                                          is_settled_by);
        }
    }
    // After a search that stopped early, a low count says nothing.
    for (const auto& [inode, names] : counted) {
        if (!settled || names.writable >= names.links) {
            names_[inode] = names;
        }
    }
}

bool Judge::has_refused_name(const struct stat& file, std::string_view likeliest_directory) {
    if (S_ISDIR(file.st_mode) || file.st_nlink < 2) {
        return false;
    }
    const Inode inode{file.st_dev, file.st_ino};
    if (const Names known = names_[inode];
        known.writable < known.links ? file.st_nlink != known.links : file.st_nlink > known.links) {
        names_[inode] = {file.st_nlink, 0};
        count_names(inode, likeliest_directory);
    }
    return names_[inode].writable < names_[inode].links;
}

void Judge::note_link(const struct stat& file, std::string_view likeliest_directory) {
    if (!has_refused_name(file, likeliest_directory)) {
        names_[{file.st_dev, file.st_ino}] = {file.st_nlink + 1, file.st_nlink + 1};
    }
}

} // namespace belljar::watch
