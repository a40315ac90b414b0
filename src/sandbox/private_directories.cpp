#include "belljar/sandbox/setup.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/watch/hints.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace belljar::sandbox {
namespace {

void make_parents(const std::string& path) {
    sys::make_directories(std::string(sys::parent_path(path)));
}

bool is_named_by_a_variable(const plan::Plan& plan, const std::string& path) {
    return std::ranges::any_of(plan.environment, [&](const auto& entry) {
        return entry.second.value.find(path) != std::string::npos;
    });
}

} // namespace

/// The mounts will cover them. One that cannot be read is left out, as it would be of no use.
void open_originals(Setup& setup) {
    for (const plan::Copy& copy : setup.plan.copies) {
        sys::Fd& file = setup.originals.emplace_back();
        if (!copy.text) {
            file.reset(::open(copy.original.path.c_str(), O_RDONLY | O_CLOEXEC));
            setup.check(file || errno == EACCES ? 0 : -1, "read", copy.original.path,
                        Missing::nothing);
        }
    }
}

void make_private_directories(Setup& setup) {
    const plan::Plan& plan = setup.plan;
    const plan::PrivateDirectories& directories = plan.directories;
    const auto check = [&](long result, const std::string& path) {
        return setup.check(result < 0 && errno == EEXIST ? 0 : result, "make", path,
                           plan.directories_on_disk ? Missing::scratch : Missing::nothing);
    };
    const auto make = [&](const std::string& path, mode_t mode) {
        check(::mkdir(path.c_str(), mode), path);
    };
    make(directories.root, 0700);
    // Root's command may start a child under another user, who needs the libraries and TMPDIR.
    if (setup.request.caller->uid == 0) {
        ::chmod(directories.root.c_str(), 0711);
    }
    make(directories.tmp(), 0700);
    make(directories.state(), 0700);
    make(directories.runtime(), 0700);
    for (const std::string& path : {directories.cache(), directories.home()}) {
        if (is_named_by_a_variable(plan, path)) {
            make(path, 0700);
        }
    }
    for (const auto& [path, mount] : plan.mounts.all()) {
        if (!mount.backing.empty() && plan.backend == plan::Backend::landlock) {
            sys::make_directories(mount.backing);
            ::chmod(mount.backing.c_str(), mount.file.mode | S_IRWXU);
        }
    }

    const auto create = [&](const std::string& path, mode_t mode) {
        make_parents(path);
        sys::Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
        check(file.get(), path);
        return file;
    };
    const auto write = [&](const std::string& path, mode_t mode, std::string_view content) {
        sys::Fd file = create(path, mode);
        check(!file || sys::write_all(file.get(), content) ? 0 : -1, path);
        return file;
    };
    for (const plan::LibraryFile& library : setup.request.options.library) {
        write(sys::join_path(directories.lib(), library.name), 0755, library.content);
    }
    if (plan.preload) {
        const watch::Hints hints(plan, static_cast<bool>(setup.request.observers.write),
                                 setup.host.outer_supervisor);
        const std::string path = sys::join_path(directories.lib(), BELLJAR_LIBRARY);
        check(hints.write_to(write(path, 0755, watch::Hints::library()).get()) ? 0 : -1, path);
    }
    for (std::size_t i = 0; i < plan.copies.size(); ++i) {
        const auto& [path, original, text] = plan.copies[i];
        const sys::Fd from = std::move(setup.originals[i]);
        if (text) {
            write(path, 0644, *text);
        } else if (const sys::Fd to =
                       from ? create(path, original.mode & ACCESSPERMS) : sys::Fd()) {
            check(sys::copy_content(from.get(), to.get()), path);
        }
    }
    for (const host::Link& link : plan.links) {
        make_parents(link.path);
        check(::symlink(link.target.c_str(), link.path.c_str()), link.path);
    }
    if (setup.request.policy.home.value == policy::Home::empty) {
        for (const std::string_view name : plan::usual_in_home) {
            const std::string path = sys::join_path(directories.home(), name);
            if (!sys::read_link(std::string(sys::parent_path(path)))) {
                ::mkdir(path.c_str(), 0700);
            }
        }
    }
}

} // namespace belljar::sandbox
