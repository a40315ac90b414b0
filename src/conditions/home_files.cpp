#include "belljar/conditions/home_files.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <deque>

namespace belljar::conditions {
namespace {

// clang-format off
constexpr std::array toolchains{
    ".local/bin", ".local/lib", ".local/share/uv", ".local/share/mise", ".local/share/pipx",
    ".local/share/gem", ".local/share/pnpm", ".local/share/virtualenvs", ".virtualenvs", ".pyenv",
    ".conda", ".pixi", "miniconda3", "miniforge3", "anaconda3", "micromamba", ".nvm", ".volta",
    ".npm", ".bun", ".deno", ".rustup", ".cargo/bin", ".cargo/git", ".cargo/registry", "go/bin",
    "go/pkg", ".config/go/telemetry", ".rbenv", ".rvm", ".gem", ".asdf", ".sdkman", ".gradle",
    ".m2/repository", ".ccache", ".cache"};
// clang-format on

/// Wherever they are.
bool is_machine_made(std::string_view name) {
    return name == ".git" || name == "node_modules" || name == "site-packages" ||
           name == "__pycache__";
}

/// A link counts if it leads to a file. One to a directory could lead to the project.
bool is_file(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

bool is_real_directory(const std::string& path) {
    struct stat status {};
    return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

} // namespace

HomeFiles::HomeFiles(const policy::Policy& policy, const host::Caller& caller)
    : project_(policy.project) {
    if (caller.home.size() < 2) {
        return;
    }
    home_ = host::real_disk().resolve(caller.home).path;
    exclude(policy.project);
    exclude(policy.git_top);
    exclude(caller.cache_directory());
    for (const char* toolchain : toolchains) {
        exclude(sys::join_path(home_, toolchain));
    }
    for (const policy::PathRule& rule : policy.paths) {
        if (rule.origin.layer == policy::Layer::preset && rule.text.starts_with("~/") &&
            rule.text.ends_with('/')) {
            exclude(sys::join_path(home_, rule.text.substr(2)));
        }
    }
    // PREFIX/bin on PATH makes PREFIX a toolchain, but for the prefixes that hold settings too.
    const std::string* search = caller.variable("PATH");
    for (const std::string_view directory :
         sys::split(search ? *search : std::string_view(), ':')) {
        exclude(std::string(directory));
        const std::string prefix(directory.substr(0, directory.rfind("/bin")));
        if (directory.ends_with("/bin") && !prefix.ends_with("/.local") &&
            !prefix.ends_with("/.cargo")) {
            exclude(prefix);
        }
    }
}

void HomeFiles::exclude(const std::string& path) {
    if (path.starts_with('/')) {
        std::string real = host::real_disk().resolve(path).path;
        if (real != home_ && sys::is_within(real, home_)) {
            excluded_.insert(std::move(real));
        }
    }
}

bool HomeFiles::is_personal(std::string_view path) const {
    if (home_.empty() || path == home_ || !sys::is_within(path, home_)) {
        return false;
    }
    for (; path != home_; path = sys::parent_path(path)) {
        if (excluded_.contains(path) || is_machine_made(sys::base_name(path))) {
            return false;
        }
    }
    return true;
}

bool HomeFiles::holds_excluded(const std::string& directory) const {
    return std::ranges::any_of(excluded_, [&](const std::string& path) {
        return sys::is_within(path, directory) && ::access(path.c_str(), F_OK) == 0;
    });
}

HomeFiles::Listing HomeFiles::list(std::size_t most) const {
    Listing found;
    std::deque<std::string> hidden{home_};
    std::deque<std::string> visible;
    while (!home_.empty() && !(hidden.empty() && visible.empty())) {
        std::deque<std::string>& queue = hidden.empty() ? visible : hidden;
        const std::string directory = std::move(queue.front());
        queue.pop_front();
        const bool whole = directory != home_ && !holds_excluded(directory);
        const std::size_t known = found.entries.size() + hidden.size() + visible.size();
        auto names =
            whole && known >= most ? std::vector<std::string>() : sys::list_directory(directory);
        if (whole && (names.empty() || known + names.size() > most)) {
            found.entries.push_back(directory);
            continue;
        }
        if (whole) {
            found.whole_directories.insert(directory);
        }
        std::ranges::sort(names);
        for (const std::string& name : names) {
            std::string path = sys::join_path(directory, name);
            if (!is_personal(path)) {
                continue;
            }
            if (is_real_directory(path)) {
                (path[home_.size() + 1] == '.' ? hidden : visible).push_back(std::move(path));
            } else if (is_file(path)) {
                found.entries.push_back(std::move(path));
            }
        }
    }
    std::ranges::sort(found.entries);
    return found;
}

std::vector<std::string> HomeFiles::others() const {
    std::set<std::string> paths(excluded_.begin(), excluded_.end());
    for (const std::string& directory : {home_, home_ + "/.config"}) {
        for (const std::string& name : sys::list_directory(directory)) {
            const std::string path = sys::join_path(directory, name);
            if (!is_file(path) && (!is_real_directory(path) || is_machine_made(name))) {
                paths.insert(path);
            }
        }
    }
    std::erase_if(paths, [&](const std::string& path) {
        const host::Resolved real = host::real_disk().resolve(path);
        return home_.empty() || real.type == host::FileType::missing ||
               sys::is_within(project_, real.path) || sys::is_within(real.path, project_);
    });
    return {paths.begin(), paths.end()};
}

std::string HomeFiles::with_tilde(const std::string& path) const {
    return !home_.empty() && path != home_ && sys::is_within(path, home_)
               ? fmt::format("~/{}", sys::short_path(path, home_))
               : path;
}

} // namespace belljar::conditions
