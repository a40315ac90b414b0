#include "belljar/policy/folders.hpp"

#include "belljar/sys/fd.hpp"
#include "belljar/sys/path.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <array>
#include <map>

namespace belljar::policy {
namespace {

// About 1,000 and 120 entries.
constexpr std::size_t root_bytes = 32768;
constexpr std::size_t folder_bytes = 4096;

std::uint8_t ending_of(std::string_view name) {
    return name.size() < 2 ? 0 : name.back() * 31 + name[name.size() - 2];
}

/// Adds `root` and the folders beneath it, breadth first, but for `except` and all in it.
void add_tree(std::vector<Folder>& folders, const std::string& root, const std::string& except) {
    std::size_t next = folders.size();
    folders.emplace_back(root, root_bytes);
    for (std::size_t depth = 0; depth < max_folder_depth; ++depth) {
        // Parents take turns, so that one with many folders does not use up the budget.
        std::multimap<std::size_t, std::string> turns;
        for (; next < folders.size(); ++next) {
            const auto& names = folders[next].subfolders();
            for (std::size_t turn = 0; turn < std::min(names.size(), max_folders); ++turn) {
                turns.emplace(turn, sys::join_path(folders[next].path(), names[turn]));
            }
        }
        for (auto at = turns.begin(); at != turns.end() && folders.size() < max_folders; ++at) {
            if (at->second != except) {
                folders.emplace_back(at->second, folder_bytes);
            }
        }
    }
}

} // namespace

Folder::Folder(std::string path, std::size_t bytes) : path_(std::move(path)) {
    // readdir() would have the kernel produce 32 KiB of entries, however few are wanted.
    const sys::Fd directory(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    alignas(dirent64) std::array<char, root_bytes> buffer;
    std::size_t used = 0;
    ssize_t got = 0;
    while ((got = ::getdents64(directory.get(), buffer.data() + used, bytes - used)) > 0) {
        used += static_cast<std::size_t>(got);
    }
    complete_ = got == 0;
    for (std::size_t at = 0; at < used;) {
        const auto* entry = reinterpret_cast<const dirent64*>(&buffer[at]);
        const std::string_view name = &buffer[at + offsetof(dirent64, d_name)];
        names_.append(name).push_back('/');
        endings_.set(ending_of(name));
        if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && !is_skipped_folder(name)) {
            subfolders_.emplace_back(name);
        } else if (entry->d_type == DT_LNK) {
            links_.emplace_back(name);
        }
        at += entry->d_reclen;
    }
    std::ranges::sort(subfolders_);
}

bool Folder::has(std::string_view name) const {
    const std::string_view first = name.substr(0, name.find('/'));
    const bool any_start = first.starts_with('*');
    const std::string_view end = first.substr(any_start ? 1 : 0);
    const bool may_be_listed = end.size() < 2 || endings_.test(ending_of(end));
    bool listed = false;
    for (std::size_t at = 0;
         may_be_listed && !listed && (at = names_.find(end, at + 1)) != std::string::npos;) {
        listed = (any_start || names_[at - 1] == '/') && names_[at + end.size()] == '/';
    }
    if (listed ? first == name : complete_) {
        return listed;
    }
    return ::access(sys::join_path(path_, name).c_str(), F_OK) == 0;
}

bool is_skipped_folder(std::string_view name) {
    constexpr std::string_view dependencies[] = {
        "node_modules", "bower_components", "vendor", "third_party", "third-party",
        "_deps",        "site-packages",    "venv",   "__pycache__", "target"};
    return name.starts_with('.') || std::ranges::count(dependencies, name) > 0;
}

std::vector<Folder> survey(const std::string& top, const std::string& project,
                           const std::string& directory) {
    std::vector<Folder> folders;
    add_tree(folders, project, "");
    if (top != project) {
        add_tree(folders, top, project);
    }
    for (std::string place = directory; place != top && sys::is_within(place, top);
         place = std::string(sys::parent_path(place))) {
        if (std::ranges::find(folders, place, &Folder::path) == folders.end()) {
            folders.emplace_back(place, folder_bytes);
        }
    }
    return folders;
}

} // namespace belljar::policy
