#include "belljar/hook/project.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/policy/document.hpp"
#include "belljar/policy/known.hpp"
#include "belljar/policy/search.hpp"
#include "belljar/runners/command.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::hook {
namespace {

std::optional<FoundPolicy> policy_above(const std::string& directory, uid_t uid) {
    const auto file = policy::find_policy_file({.directory = directory, .uid = uid}, {},
                                               policy::find_git_top(directory));
    if (!file) {
        return FoundPolicy{};
    }
    return *file ? std::optional(FoundPolicy{(*file)->path, (*file)->text}) : std::nullopt;
}

/// Whether belljar's wheel is installed with this program.
bool has_wheel(const std::string& program) {
    const std::string lib = sys::normal_path(program + "/../../lib");
    return std::ranges::any_of(sys::list_directory(lib), [&](const std::string& python) {
        const auto plugin = fmt::format("{}/{}/site-packages/belljar_wrap.py", lib, python);
        return python.starts_with("python") && ::access(plugin.c_str(), R_OK) == 0;
    });
}

bool may_turn_plugins_off(std::string_view options) {
    return options.find("belljar_wrap") != options.npos ||
           options.find("--disable-plugin-autoload") != options.npos;
}

} // namespace

std::optional<FoundPolicy> policy_for(runners::Arguments command, const host::Caller& caller) {
    auto found = policy_above(caller.directory, caller.uid);
    for (std::size_t i = 1; i < command.size() && !found; ++i) {
        std::string_view word = command[i];
        word.remove_prefix(word.starts_with('-') ? word.find('=') + 1 : 0);
        word = word.substr(0, word.find("::"));
        const std::string path = word.starts_with("~/") ? caller.home + std::string(word.substr(1))
                                                        : sys::join_path(caller.directory, word);
        const host::Resolved file = host::real_disk().resolve(path);
        if (file.type != host::FileType::missing && (found = policy_above(file.path, caller.uid))) {
            found->from_argument = !found->path.empty();
        }
    }
    return found;
}

std::vector<std::string> loosening_options(runners::Arguments command, const host::Caller& caller) {
    const auto separator = std::ranges::find(command, "--");
    const runners::Arguments options(command.begin(), separator);
    const auto policy = policy_for(command, caller);
    if (!policy || (options.size() > 1 && runners::listed("doctor explain", options[1]))) {
        return {};
    }
    std::vector<std::string> found;
    for (std::size_t i = 1; i < options.size(); ++i) {
        const auto [name, value] = runners::option_at(options, i);
        if (runners::listed("--no-policy --write --connect --update-known --in-place --no-watch "
                            "--best-effort",
                            name) ||
            (name == "--policy" &&
             resolve(sys::join_path(caller.directory, value)) != resolve(policy->path))) {
            found.push_back(name);
        } else if ((name == "--network" && value == "host") ||
                   (name == "--preset" && value == "git-write")) {
            found.push_back(fmt::format("{} {}", name, value));
        }
    }
    return found;
}

bool wraps_itself(runners::Arguments command, const FoundPolicy& policy,
                  const host::Caller& caller) {
    const bool plain = sys::base_name(command[0]) == "pytest" ||
                       (runners::is_python(command[0]) && command.size() > 2 &&
                        command[1] == "-m" && command[2] == "pytest");
    const std::string* more = caller.variable("PYTEST_ADDOPTS");
    if (!plain || std::ranges::any_of(command, may_turn_plugins_off) ||
        (more != nullptr && may_turn_plugins_off(*more)) ||
        caller.variable("PYTEST_DISABLE_PLUGIN_AUTOLOAD") != nullptr) {
        return false;
    }
    const auto document = policy::parse_document(policy.text, policy.path);
    const policy::Node* run = document ? document->find("run") : nullptr;
    const policy::Node* key = run != nullptr ? run->find("wrap_pytest") : nullptr;
    const auto program = runners::find_program(command[0], caller);
    return key != nullptr && key->text == "true" && program && has_wheel(*program);
}

bool holds_rules(std::string_view path) {
    return sys::base_name(path) == policy::policy_file_name ||
           sys::base_name(path) == policy::known_file_name ||
           path.ends_with("/.config/belljar/policy.toml");
}

std::string resolve(const std::string& path) { return host::real_disk().resolve(path).path; }

} // namespace belljar::hook
