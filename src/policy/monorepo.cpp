#include "belljar/policy/monorepo.hpp"

#include "belljar/policy/folders.hpp"
#include "belljar/policy/rules.hpp"
#include "belljar/policy/search.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::policy {
namespace {

bool has_file(const Policy& policy, const std::string& path) {
    return path == policy.file || std::ranges::count(policy.other_files, path) > 0;
}

/// A mistake elsewhere in the file is an error, but does not cost it its ledgers.
Result<> read_ledgers(const Source& source, std::string_view text, Policy& policy) {
    return parse_document(text, source.name).and_then([&](const Node& top) {
        const Node* paths = top.find("paths");
        if (const Node* protect = paths != nullptr ? paths->find("protect") : nullptr) {
            for (const Node& item : protect->items()) {
                std::ignore = read_key(source, "protect", item, policy);
            }
        }
        Policy other;
        Result<> read = read_rules(source, top, other);
        apply_strict(other);
        if (other.project_access.value == Project::protect &&
            !sys::is_within(policy.project, source.base)) {
            std::erase_if(other.paths, [](const PathRule& rule) {
                return rule.kind != PathClass::write && rule.kind != PathClass::output;
            });
            policy.other_projects.push_back({source.base, {Layer::file, source.name}, other.paths});
        }
        return read;
    });
}

} // namespace

void add_ledgers_of(const std::string& directory, const host::Caller& caller, Policy& policy) {
    const std::string path = sys::join_path(directory, policy_file_name);
    if (has_file(policy, path)) {
        return;
    }
    const std::string name(sys::short_path(path, policy.project));
    const Result<> read = read_policy_in(caller, directory, name).and_then([&](const auto& file) {
        if (!file) {
            return Result<>();
        }
        policy.other_files.push_back(path);
        return read_ledgers({name, Layer::file, directory, caller}, file->text, policy);
    });
    if (!read) {
        const std::string& message = read.error().message;
        policy.notes.push_back(
            {Severity::warning,
             fmt::format("{} does not load, so its ledgers may not be protected: {}", name,
                         message.substr(0, message.find('\n')))});
    }
}

Policy nested_ledgers(const std::string& directory, const host::Caller& caller,
                      const Policy& loaded) {
    Policy added{.project = loaded.project};
    if (loaded.finds_nested && sys::is_within(directory, loaded.project) &&
        std::ranges::none_of(sys::split(directory.c_str() + loaded.project.size(), '/'),
                             is_skipped_folder) &&
        !has_file(loaded, sys::join_path(directory, policy_file_name))) {
        add_ledgers_of(directory, caller, added);
    }
    return added;
}

} // namespace belljar::policy
