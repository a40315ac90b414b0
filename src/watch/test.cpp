// Learns which test runs from what a runner tells its own processes.
#include "belljar/watch/test.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <filesystem>
#include <set>

namespace belljar::watch {
namespace {

using Strings = std::vector<std::string>;

/// `part` is "cmdline" or "environ".
Strings strings_of(pid_t pid, std::string_view part) {
    const std::string text = sys::read_file(fmt::format("/proc/{}/{}", pid, part)).value_or("");
    const auto strings = sys::split(text, '\0');
    return {strings.begin(), strings.end() - 1};
}

/// What follows `start` in the last of the strings that has it.
std::string value_after(const Strings& strings, std::string_view start) {
    const auto found = std::find_if(strings.rbegin(), strings.rend(),
                                    [&](const auto& each) { return each.starts_with(start); });
    return found == strings.rend() ? "" : found->substr(start.size());
}

std::string from_project(const std::string& path, const std::string& project) {
    std::error_code error;
    return std::filesystem::proximate(path, project, error);
}

/// Go's tests share threads, so only one that runs alone can be told from its package.
Test go_test(pid_t pid, const Strings& words, const std::string& project) {
    // go test sets PWD, which outlasts a chdir. With `-exec belljar`, belljar starts there itself.
    const std::string start = value_after(strings_of(pid, "environ"), "PWD=");
    const std::string directory = from_project(start.empty() ? "." : start, project);
    const std::string package = fmt::format("(package {})", directory);
    const std::string chosen = value_after(words, "-test.run=");
    const std::size_t end = chosen.find_first_of("$|.*+?([{\\");
    if (!chosen.starts_with('^') || end == sys::npos || chosen.substr(end) != "$") {
        return {.name = package, .file = directory, .is_group = true};
    }
    return {.name = (directory == "." ? "" : directory + " > ") + chosen.substr(1, end - 1),
            .file = directory,
            .group = package};
}

/// bats makes a function's name of a title: "_" is a space, and "-2d" a byte.
std::string bats_title(std::string_view function) {
    if (!function.starts_with("test_")) {
        return std::string(function);
    }
    std::string title;
    for (std::size_t at = function.find('_') + 1; at < function.size(); ++at) {
        const std::string_view code = function.substr(at + 1, 2);
        unsigned char byte = function[at] == '_' ? ' ' : function[at];
        if (function.substr(at).starts_with("-2d5f")) { // Newer versions encode "_" twice.
            byte = '_';
            at += 4;
        } else if (byte == '-') {
            std::from_chars(code.begin(), code.end(), byte, 16);
            at += 2;
        }
        if (title.ends_with('\\') && std::string_view("\"$`").find(char(byte)) != sys::npos) {
            title.pop_back();
        }
        title += static_cast<char>(byte);
    }
    return title;
}

/// The names that Rust's test harness has left where a thread can reach them.
///
/// The harness names each test's thread, but the kernel keeps only 15 bytes, and any thread may
/// have a name. A test's whole name is a constant of the program, which the outermost frames of its
/// thread refer to by address and length. They lie just beneath glibc's record of the thread.
class RustThread {
public:
    explicit RustThread(pid_t thread)
        : memory_(::open(fmt::format("/proc/{}/mem", thread).c_str(), O_RDONLY | O_CLOEXEC)),
          short_name_(sys::find_process(thread).value_or(sys::Process{}).name) {
        std::uint64_t record = 0;
        std::size_t size = 0;
        ::syscall(SYS_get_robust_list, thread, &record, &size);
        top_ = words_at(record - reach, (reach + beyond) / sizeof record);
        const std::string stat = sys::read_file(fmt::format("/proc/{}/stat", thread)).value_or("");
        const auto fields = sys::split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
        program_end_ =
            fields.size() > end_data_field ? sys::parse_number(fields[end_data_field]) : 0;
    }

    /// Empty if the thread is no test's own.
    std::string test() const {
        std::set<std::string> constants;
        for (std::size_t i = 1; i < top_.size(); ++i) {
            if (top_[i - 1] < program_end_) {
                constants.insert(name_at(top_[i - 1], top_[i]));
            }
        }
        constants.erase("");
        // Stacks are reused, so some may be earlier tests'. The thread's handle, to which a
        // thread-local variable points, has its own name, with a NUL at the end.
        std::set<std::string> own;
        for (const std::uint64_t address : constants.empty() ? Words() : top_) {
            const Words handle = address > program_end_ ? words_at(address, handle_words) : Words();
            for (std::size_t i = 1; i < handle.size(); ++i) {
                const std::string name =
                    handle[i - 1] > program_end_ ? name_at(handle[i - 1], handle[i] - 1) : "";
                if (constants.contains(name)) {
                    own.insert(name);
                }
            }
        }
        return own.size() == 1 ? *own.begin() : "";
    }

private:
    using Words = std::vector<std::uint64_t>;

    static constexpr std::size_t reach = 16384;
    static constexpr std::size_t beyond = 4096; ///< On arm64, thread-local variables lie above it.
    static constexpr std::size_t handle_words = 8;
    static constexpr std::size_t end_data_field = 44;
    static constexpr std::size_t longest_name = 1024;
    static constexpr std::size_t kept_by_kernel = 15;

    Words words_at(std::uint64_t address, std::size_t count) const {
        Words words(count);
        std::ignore = ::pread(memory_.get(), words.data(), count * sizeof address,
                              static_cast<off_t>(address));
        return words;
    }

    std::string name_at(std::uint64_t address, std::uint64_t size) const {
        std::string name(size >= short_name_.size() && size <= longest_name ? size : 0, '\0');
        const bool read = !name.empty() && ::pread(memory_.get(), name.data(), name.size(),
                                                   static_cast<off_t>(address)) > 0;
        return read && name.substr(0, kept_by_kernel) == short_name_ ? name : "";
    }

    sys::Fd memory_;
    std::string short_name_;
    Words top_;
    std::optional<std::uint64_t> program_end_;
};

/// Cargo calls a test program TARGET-HASH.
std::optional<Test> rust_test(std::span<const sys::Process> lineage, const Strings& words) {
    constexpr std::size_t hash_size = 16;
    const std::string_view program = sys::base_name(words[0]);
    const std::size_t dash = program.find_last_not_of("0123456789abcdef");
    if (dash == sys::npos || program[dash] != '-' || program.size() - dash - 1 != hash_size) {
        return std::nullopt;
    }
    const pid_t pid = lineage.back().pid;
    const std::string package = value_after(strings_of(pid, "environ"), "CARGO_PKG_NAME=");
    if (package.empty()) {
        return std::nullopt;
    }
    const std::string target = fmt::format("{}/{}", package, program.substr(0, dash));
    const std::string group = fmt::format("(a test of {})", target);
    const pid_t thread = lineage.size() == 1 ? pid : starter_of(lineage.end()[-2], pid);
    if (const std::string name = thread == pid ? "" : RustThread(thread).test(); !name.empty()) {
        return Test{.name = fmt::format("{} > {}", target, name)};
    }
    Strings chosen;
    std::copy_if(words.begin() + 1, words.end(), std::back_inserter(chosen),
                 [](const std::string& word) { return !word.starts_with('-'); });
    if (chosen.size() == 1 && std::ranges::count(words, "--exact") != 0 &&
        std::ranges::count(words, "--skip") == 0) {
        return Test{.name = fmt::format("{} > {}", target, chosen[0]), .group = group};
    }
    return Test{.name = group, .is_group = true};
}

} // namespace

Announcement Announcement::parse(std::string_view message) {
    enum Field { name, file, line, flags, former, group, count };
    auto fields = sys::split(message, '\x1f');
    const bool is_bare = fields.size() == 1;
    fields.resize(count);
    return {{std::string(fields[name]), std::string(fields[file]),
             static_cast<std::uint32_t>(sys::parse_number(fields[line]).value_or(0)),
             fields[flags].find('g') != sys::npos, std::string(fields[is_bare ? name : former]),
             std::string(fields[group]), fields[flags].find('y') != sys::npos},
            fields[flags].find('p') != sys::npos};
}

pid_t starter_of(const sys::Process& child, pid_t parent) {
    if (child.name.empty()) {
        return child.pid;
    }
    for (const std::string& thread : sys::list_directory(fmt::format("/proc/{}/task", parent))) {
        const auto children =
            sys::read_file(fmt::format("/proc/{}/task/{}/children", parent, thread));
        if ((' ' + children.value_or("")).find(fmt::format(" {} ", child.pid)) != sys::npos) {
            return static_cast<pid_t>(sys::parse_number(thread).value_or(parent));
        }
    }
    return parent;
}

std::optional<Test> read_test(std::span<const sys::Process> lineage, const std::string& project) {
    const pid_t pid = lineage.back().pid;
    const Strings words = strings_of(pid, "cmdline");
    if (words.empty()) {
        return std::nullopt;
    }
    if (words[0].ends_with(".test") && !value_after(words, "-test.").empty()) {
        return go_test(pid, words, project);
    }
    // Its arguments end in the file, the function and three numbers.
    if (words.size() > 6 && words[1].ends_with("/bats-exec-test")) {
        const std::string file = from_project(words.end()[-5], project);
        return Test{fmt::format("{} > {}", file, bats_title(words.end()[-4])), file};
    }
    // They end in the file and a list of its tests.
    if (words.size() > 3 && words[1].ends_with("/bats-exec-file")) {
        const std::string file = from_project(words.end()[-2], project);
        for (auto inner = lineage.first(lineage.size() - 1); !inner.empty();
             inner = inner.first(inner.size() - 1)) {
            if (auto test = read_test(inner, project)) {
                return test;
            }
        }
        return Test{fmt::format("({}, outside any test)", file), file};
    }
    return rust_test(lineage, words);
}

} // namespace belljar::watch
