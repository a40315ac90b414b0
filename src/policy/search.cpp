#include "belljar/policy/search.hpp"

#include "belljar/policy/document.hpp"
#include "belljar/policy/known.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstdlib>

namespace belljar::policy {
namespace {

using Found = Result<std::optional<PolicyFile>>;

/// Empty if it is not a directory.
std::string real_directory(const std::string& path) {
    char real[PATH_MAX];
    return ::realpath((path + "/").c_str(), real) != nullptr ? real : "";
}

bool is_absent(int error) { return error == ENOENT || error == ENOTDIR; }

enum class Pipes { no, yes };

/// Reads `file.text`, and returns what kind of file it came from. Never waits for a FIFO's writer.
Result<struct stat> read_text(PolicyFile& file, Pipes pipes, std::size_t limit = max_policy_bytes) {
    const sys::Fd fd(::open(file.path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    struct stat status {};
    if (!fd || ::fstat(fd.get(), &status) != 0) {
        return fail_errno(fmt::format("cannot read the policy {}", file.name));
    }
    const bool pipe = S_ISFIFO(status.st_mode) && pipes == Pipes::yes;
    if (S_ISDIR(status.st_mode)) {
        return fail(fmt::format("the policy {} is a directory, not a file.", file.name));
    }
    if (!pipe && !S_ISREG(status.st_mode)) {
        return fail(fmt::format("the policy {} is a pipe or a device, not a file.", file.name));
    }
    if (pipe) {
        ::fcntl(fd.get(), F_SETFL, 0);
    }
    auto text = sys::read_all(fd.get(), limit);
    if (!text) {
        return fail(fmt::format("cannot read the policy {} (the limit is {} MiB): {}", file.name,
                                limit >> 20, text.error().message));
    }
    if (pipe && text->empty()) {
        return fail(fmt::format("the policy {} is a pipe that nothing was written to.", file.name));
    }
    file.text = std::move(*text);
    return status;
}

/// GitLab's runner clones with umask 0, and the job's user may not own the files. Whoever can
/// change the policy of such a checkout can change all its code too.
bool is_in_open_checkout(const PolicyFile& file) {
    const auto is_open = [](const std::string& path) {
        struct stat status {};
        return ::stat(path.c_str(), &status) == 0 &&
               (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH;
    };
    const std::string top = find_git_top(file.directory);
    return !top.empty() && is_open(top) && is_open(sys::join_path(top, ".git"));
}

/// Anyone can leave a file in a shared directory above ours, and a policy grants writes.
Result<> check_trust(const host::Caller& caller, const PolicyFile& file,
                     const struct stat& status) {
    struct stat directory {};
    const bool trusted = status.st_uid == caller.uid || status.st_uid == 0 ||
                         (caller.uid == 0 && ::stat(file.directory.c_str(), &directory) == 0 &&
                          directory.st_uid == status.st_uid);
    if (!trusted) {
        return fail(fmt::format("{} belongs to another user (uid {}).\nIf you trust it, name it "
                                "with --policy; otherwise use --no-policy.",
                                file.path, status.st_uid));
    }
    if (S_ISREG(status.st_mode) && (status.st_mode & S_IWOTH) != 0 && !is_in_open_checkout(file)) {
        return fail(fmt::format("{} is writable by all.\nRun chmod o-w on it, or name it with "
                                "--policy if you trust it.",
                                file.path));
    }
    return {};
}

Found search(const host::Caller& caller, const std::string& git_top) {
    for (std::string directory = caller.directory;;
         directory = std::string(sys::parent_path(directory))) {
        Found found = read_policy_in(caller, directory, std::string(policy_file_name));
        if (!found || *found || directory == git_top || directory == "/") {
            return found;
        }
    }
}

Found read_named(const host::Caller& caller, const std::string& name) {
    if (name.empty()) {
        return fail("--policy: the file's name is empty. To use none, say --no-policy.");
    }
    PolicyFile file{sys::join_path(caller.directory, name), name};
    const auto status = read_text(file, Pipes::yes);
    if (!status) {
        return failure(status);
    }
    // /dev/stdin and /dev/fd/N may lead to a regular file, but are not where the project is.
    const std::string directory = real_directory(file.path.substr(0, file.path.rfind('/')));
    if (S_ISREG(status->st_mode) && directory != "/dev" && !sys::is_within(directory, "/proc")) {
        file.directory = directory;
        file.path = sys::join_path(directory, file.path.substr(file.path.rfind('/') + 1));
    }
    return file;
}

/// Whether a --write flag names the working directory.
bool writes_here(const host::Caller& caller, const Flags& flags) {
    return std::ranges::any_of(flags.write, [&](const std::string& text) {
        return real_directory(sys::join_path(caller.directory, text)) == caller.directory;
    });
}

} // namespace

std::string find_git_top(const std::string& directory) {
    for (std::string place = directory;; place = std::string(sys::parent_path(place))) {
        struct stat entry {};
        if (::lstat(sys::join_path(place, ".git").c_str(), &entry) == 0) {
            return place;
        }
        if (place == "/") {
            return "";
        }
    }
}

Found read_policy_in(const host::Caller& caller, const std::string& directory, std::string name) {
    PolicyFile file{sys::join_path(directory, policy_file_name), std::move(name), directory};
    struct stat entry {};
    if (::lstat(file.path.c_str(), &entry) != 0) {
        return is_absent(errno) ? Found() : fail_errno("cannot look for " + file.path);
    }
    auto read =
        check_trust(caller, file, entry)
            .and_then([&] { return read_text(file, Pipes::no); })
            .and_then([&](const auto& target) { return check_trust(caller, file, target); });
    return read ? Found(std::move(file)) : failure(read);
}

Found find_policy_file(const host::Caller& caller, const Flags& flags, const std::string& git_top) {
    if (flags.file && flags.no_policy) {
        return fail("--policy and --no-policy contradict each other. Give only one.");
    }
    if (flags.no_policy) {
        return std::nullopt;
    }
    return flags.file ? read_named(caller, *flags.file) : search(caller, git_top);
}

Found find_protect_list(const host::Caller& caller) {
    if (caller.home.empty()) {
        return std::nullopt;
    }
    const std::string directory = sys::join_path(caller.home, ".config/belljar");
    PolicyFile file{directory + "/policy.toml", "~/.config/belljar/policy.toml", directory};
    struct stat entry {};
    // A HOME that cannot even be entered is another user's, left over by su or a container.
    if (::lstat(file.path.c_str(), &entry) != 0 &&
        (is_absent(errno) || ::access(caller.home.c_str(), X_OK) != 0)) {
        return std::nullopt;
    }
    const auto read = read_text(file, Pipes::no);
    return read ? Found(std::move(file)) : failure(read);
}

Result<std::string> read_known_file(const host::Caller& caller, const Flags& flags,
                                    const std::string& path) {
    PolicyFile file{path, std::string(known_file_name), std::string(sys::parent_path(path))};
    if (struct stat entry{}; ::lstat(path.c_str(), &entry) != 0) {
        return "";
    }
    return read_text(file, Pipes::no, max_known_bytes)
        .and_then([&](const auto& status) {
            return flags.file ? Result<>() : check_trust(caller, file, status);
        })
        .map([&] { return std::move(file.text); });
}

Result<> locate_project(const host::Caller& caller, const Flags& flags,
                        const std::optional<PolicyFile>& file, Policy& policy) {
    const std::string home = caller.home.empty() ? "" : real_directory(caller.home);
    const auto holds_home = [&](const std::string& directory) {
        return directory == "/" || (!home.empty() && sys::is_within(home, directory));
    };
    policy.file = file ? file->path : "";
    policy.project = policy.git_top.empty() ? caller.directory : policy.git_top;
    // A policy that is merely kept in HOME leaves a project beneath HOME its own directory.
    if (file && !file->directory.empty() &&
        (file->directory == policy.project || !holds_home(file->directory))) {
        policy.project = file->directory;
        policy.project_inferred = false;
    } else if (holds_home(policy.project)) {
        // The plan opens such a project only where a rule says so, which leaves nothing otherwise.
        if (!file && flags.write.empty()) {
            return fail(fmt::format("the project would be {}, which holds all of HOME.\nRun "
                                    "belljar in a project's directory, or say what may be written "
                                    "with --write DIR or with paths.write in a belljar.toml.",
                                    policy.project));
        }
        if (writes_here(caller, flags)) {
            policy.project = caller.directory;
        }
    }
    return {};
}

} // namespace belljar::policy
