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

void check_made(const Setup& setup, long result, const std::string& path) {
    setup.check(result < 0 && errno == EEXIST ? 0 : result, "make", path,
                setup.plan.directories_on_disk ? Missing::scratch : Missing::nothing);
}

/// Leaves a file that exists alone, and then returns no descriptor.
sys::Fd write_file(const Setup& setup, const std::string& path, mode_t mode,
                   std::string_view content) {
    make_parents(path);
    sys::Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
    check_made(setup, file && sys::write_all(file.get(), content) ? 0 : -1, path);
    return file;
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

void make_private_directories(const Setup& setup) {
    const plan::Plan& plan = setup.plan;
    const plan::PrivateDirectories& directories = plan.directories;
    const auto make = [&](const std::string& path) {
        check_made(setup, ::mkdir(path.c_str(), S_IRWXU), path);
    };
    make(directories.root);
    // Root's command may start a child under another user, who needs the libraries and TMPDIR.
    if (setup.request.caller->uid == 0) {
        ::chmod(directories.root.c_str(), 0711);
    }
    make(directories.tmp());
    make(directories.state());
    make(directories.runtime());
    for (const std::string& path : {directories.cache(), directories.home()}) {
        if (is_named_by_a_variable(plan, path)) {
            make(path);
        }
    }
    for (const auto& [path, mount] : plan.mounts.all()) {
        if (!mount.backing.empty() && plan.backend == plan::Backend::landlock) {
            sys::make_directories(mount.backing);
            ::chmod(mount.backing.c_str(), mount.file.mode | S_IRWXU);
        }
    }
    for (const plan::LibraryFile& library : setup.request.options.library) {
        write_file(setup, sys::join_path(directories.lib(), library.name), 0755, library.content);
    }
    if (plan.preload) {
        const watch::Hints hints(plan, static_cast<bool>(setup.request.observers.write),
                                 setup.host.outer_supervisor);
        const std::string path = sys::join_path(directories.lib(), BELLJAR_LIBRARY);
        const sys::Fd file = write_file(setup, path, 0755, watch::Hints::library());
        check_made(setup, hints.write_to(file.get()) ? 0 : -1, path);
    }
}

void make_copies_and_links(Setup& setup) {
    const plan::Plan& plan = setup.plan;
    for (std::size_t i = 0; i < plan.copies.size(); ++i) {
        const auto& [path, original, text] = plan.copies[i];
        const sys::Fd from = std::move(setup.originals[i]);
        if (text) {
            write_file(setup, path, 0644, *text);
        } else if (from) {
            const sys::Fd to = write_file(setup, path, original.mode & ACCESSPERMS, "");
            check_made(setup, to ? sys::copy_content(from.get(), to.get()) : 0, path);
        }
    }
    for (const host::Link& link : plan.links) {
        make_parents(link.path);
        check_made(setup, ::symlink(link.target.c_str(), link.path.c_str()), link.path);
    }
    if (setup.request.policy.home.value == policy::Home::empty) {
        for (const std::string_view name : plan::usual_in_home) {
            const std::string path = sys::join_path(plan.directories.home(), name);
            if (!sys::read_link(std::string(sys::parent_path(path)))) {
                ::mkdir(path.c_str(), 0700);
            }
        }
    }
}

} // namespace belljar::sandbox
