#include "belljar/audit/dependencies.hpp"

#include "belljar/audit/writes.hpp"
#include "belljar/conditions/untracked_files.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"

namespace belljar::audit {
namespace {

template <class Entries> std::vector<report::Dependency> as_list(const Entries& entries) {
    std::vector<report::Dependency> list;
    list.reserve(entries.size());
    for (const auto& [target, program, test] : entries) {
        list.push_back({target, program, test});
    }
    return list;
}

} // namespace

void Dependencies::add(std::set<Entry>& entries, const std::string& target,
                       const watch::FindAuthor& author) {
    if (entries.size() >= most_entries) {
        complete_ = false;
        const auto next = entries.lower_bound({target, "", std::nullopt});
        const bool known = next != entries.end() && std::get<0>(*next) == target;
        if (known || entries.size() >= 2 * most_entries) {
            return;
        }
    }
    auto [program, test] = author();
    entries.emplace(target, std::move(program), std::move(test));
}

void Dependencies::add_read(const std::string& path, const watch::FindAuthor& author) {
    // What the run wrote to an overlay is not on the real disk.
    if ((untracked_.contains(path) || home_.is_personal(path)) && !made_.contains(path) &&
        ::access(path.c_str(), F_OK) == 0) {
        add(files_, path, author);
    }
}

void Dependencies::add_connection(const std::string& address, const watch::FindAuthor& author) {
    add(connections_, address, author);
}

void Dependencies::add_made(const std::string& path) {
    if (made_.size() < most_entries && (untracked_.contains(path) || home_.is_personal(path))) {
        made_.insert(path);
    }
}

std::vector<report::Dependency> Dependencies::files() const { return as_list(files_); }

std::vector<report::Dependency> Dependencies::connections() const { return as_list(connections_); }

std::vector<std::string> personal_project_files(const sandbox::Request& request) {
    const std::string& project = request.policy.project;
    auto names = conditions::untracked_files(request.policy);
    if (!names) {
        names = sys::list_directory(project);
        std::erase_if(*names, [](const std::string& name) { return !is_dotenv(name); });
    }
    std::vector<std::string> paths;
    for (const std::string& name : *names) {
        std::string path = sys::join_path(project, name);
        if (!fold_name(path, request.policy, *request.caller)) {
            paths.push_back(std::move(path));
        }
    }
    return paths;
}

bool is_dotenv(std::string_view name) { return name == ".env" || name.starts_with(".env."); }

} // namespace belljar::audit
