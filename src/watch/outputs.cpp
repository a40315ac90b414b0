#include "belljar/watch/outputs.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/judge.hpp"

namespace belljar::watch {
namespace {

/// Whether a file is empty, or is a JSON or JUnit report such as an earlier run leaves.
bool holds_no_data(const std::string& path) {
    std::string start(256, '\0');
    const sys::Fd file(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    start.resize(std::max<ssize_t>(::read(file.get(), start.data(), start.size()), 0));
    std::erase_if(start, [](unsigned char letter) { return std::isspace(letter) != 0; });
    return (file && (start.empty() || start == "{}" || start == "[]")) ||
           (start.starts_with("{\"version\":") && start.find("\"backend\":") != sys::npos) ||
           (start.starts_with('<') && start.find("<testsuite") != sys::npos);
}

} // namespace

const plan::Table& Outputs::table() {
    if (!layout_) {
        layout_ = plan::lay_out(policy_, caller_, host::real_disk());
    }
    return layout_->table;
}

/// "the ledger PATH (ORIGIN)", if the path leads to one.
std::optional<std::string> Outputs::ledger_at(const std::string& path, Use use) {
    for (const std::string& name : {sys::normal_path(path), host::real_disk().resolve(path).path}) {
        const plan::Row& row = row_of(table().decide(plan::Question{name}));
        if (row.kind == plan::Kind::protect &&
            !(use == Use::settings && row.role == plan::Role::policy_file)) {
            return "the ledger " + row.name();
        }
    }
    return std::nullopt;
}

Result<> Outputs::check_path(const std::string& path, Use use) {
    if (const auto ledger = ledger_at(path, use)) {
        return fail(fmt::format("cannot write {}: that would change {}; choose another path", path,
                                *ledger));
    }
    const host::Resolved file = host::real_disk().resolve(path);
    const auto is_tracked = [&] {
        return sys::is_within(file.path, policy_.git_top) &&
               !tracked_files(policy_.git_top, file.path)
                    .value_or(std::vector<std::string>{})
                    .empty();
    };
    const bool open_file = path.starts_with("/dev/") || path.starts_with("/proc/");
    if (use == Use::report && !open_file && file.type == host::FileType::regular &&
        !holds_no_data(file.path) &&
        std::holds_alternative<plan::Refused>(
            table().decide({file.path, plan::Shape::file, is_tracked}))) {
        return fail(fmt::format("cannot write {}: it holds something other than a report, and no "
                                "rule allows it to be written; choose another path",
                                path));
    }
    return {};
}

Result<> Outputs::check_descriptor(int fd) {
    struct stat status {};
    if (::fstat(fd, &status) != 0 || !(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)) ||
        (::fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY) {
        return {};
    }
    const std::string path = sys::read_link(sys::path_of(fd)).value_or("");
    if (!path.starts_with('/') || status.st_nlink == 0) {
        return {};
    }
    std::optional<std::string> what = ledger_at(path, Use::report);
    const plan::Restrictions rules{.table = status.st_nlink > 1 ? table() : plan::Table()};
    if (!what && Judge(rules, caller_).has_refused_name(status, path)) {
        what = fmt::format("the ledger that {} is a hard link of", path);
    }
    if (!what && status.st_size > 0 && sys::is_within(path, policy_.git_top) &&
        table().seen_by(path, plan::Shape::file).kind != plan::Kind::write &&
        !tracked_files(policy_.git_top, path).value_or(std::vector<std::string>{}).empty()) {
        what = path + ", which git tracks";
    }
    if (!what) {
        return {};
    }
    constexpr std::array streams{"stdin", "stdout", "stderr"};
    const std::string name = fd < 3 ? streams.at(fd) : fmt::format("descriptor {}", fd);
    return fail(fmt::format("{} is open for writing to {}; redirect it elsewhere", name, *what));
}

} // namespace belljar::watch
