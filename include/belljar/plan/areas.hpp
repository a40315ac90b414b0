#pragma once

#include "belljar/host/disk.hpp"
#include "belljar/policy/policy.hpp"
#include "belljar/sys/path.hpp"

#include <map>

namespace belljar::plan {

/// From the least restrictive to the most.
enum class Access {
    write,
    discard, ///< Looks as it is; writes succeed and are thrown away.
    empty,   ///< As discard, but starts empty.
    read_only,
    protect,
};

/// As the policy file calls it.
std::string_view name_of(Access access);

/// What the supervisor does in an area, beyond what the kernel enforces there.
enum class Guard {
    none,
    alarm,     ///< It is read-only, and a write is a ledger write.
    listed,    ///< A protected project: a write is a ledger write, unless a rule lists the path.
    throwaway, ///< It should be private: an open gets a throwaway file, and the rest is refused.
    new_files, ///< The same, but the run may make new files and change those.
};

/// A file or a directory tree, and what the command may do there.
struct Area {
    host::Resolved file;
    Access access = Access::read_only;
    policy::Origin origin;
    bool directory = true; ///< If the file is missing: whether it is taken for a directory.
    /// No mount or Landlock rule can hold it; only the supervisor can, by name.
    bool by_name = false;
    /// If so, it is worth starting the supervisor for. If not, going without is a gap.
    bool needed = true;
    Guard guard = Guard::none;

    bool exists() const { return file.type != host::FileType::missing; }
    bool users_own() const { return origin.layer >= policy::Layer::file; }
};

/// The whole file system, divided. The most specific area decides a path.
class Areas {
public:
    /// Everything is read-only.
    Areas();

    /// Of two areas on one path, the stronger layer's stays, and then the more restrictive.
    void add(Area area);

    /// Calls `drop` with each area in order, which may change it, and removes it if so told.
    template <class Drop> void drop_if(Drop drop) {
        for (auto next = areas_.begin(); next != areas_.end();) {
            next = drop(next->second) ? areas_.erase(next) : std::next(next);
        }
    }

    /// The area that decides a normal path.
    const Area& at(std::string_view path) const;
    /// The area that would decide this one's path without it.
    const Area& around(const Area& area) const;

    /// The first area strictly beneath `path` that `wanted` accepts, or null.
    template <class Wanted> const Area* find_beneath(std::string_view path, Wanted wanted) const {
        const std::string prefix = sys::join_path(path, "");
        for (auto next = areas_.upper_bound(prefix);
             next != areas_.end() && next->first.starts_with(prefix); ++next) {
            if (wanted(next->second)) {
                return &next->second;
            }
        }
        return nullptr;
    }

    /// By path, so each comes after those that it lies in.
    std::map<std::string, Area, std::less<>>& all() { return areas_; }
    const std::map<std::string, Area, std::less<>>& all() const { return areas_; }

private:
    std::map<std::string, Area, std::less<>> areas_;
    std::size_t longest_ = 1; ///< Of their paths.
};

} // namespace belljar::plan
