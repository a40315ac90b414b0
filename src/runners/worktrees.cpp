// BELLJAR_TREES holds, between tabs, a log's path and the other worktrees. The hooks add to the log
// each file that they saw loaded from one of those, with a NUL after it.
#include "belljar/runners/worktrees.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/judge.hpp"

#include <algorithm>
#include <set>

namespace belljar::runners {
namespace {

using Files = std::vector<std::string>;

/// Where one of git's one-line files points. If there is no such file, `otherwise`.
std::string pointed_to(const std::string& file, const std::string& otherwise) {
    const auto text = host::real_disk().read(file);
    if (!text) {
        return otherwise;
    }
    const auto path =
        sys::trim(std::string_view(*text).substr(text->starts_with("gitdir:") ? 7 : 0));
    return host::real_disk().resolve(sys::join_path(sys::parent_path(file), path)).path;
}

/// As gitrepository-layout(5) has it. Asking git would cost every run a millisecond.
Files worktrees_beside(const std::string& top) {
    const std::string own = pointed_to(top + "/.git", top + "/.git");
    const std::string common = pointed_to(own + "/commondir", own);
    Files links{common};
    for (const std::string& name : sys::list_directory(common + "/worktrees")) {
        links.push_back(pointed_to(fmt::format("{}/worktrees/{}/gitdir", common, name), ""));
    }
    Files trees;
    for (const std::string& link : links) {
        if (link.ends_with("/.git") && sys::parent_path(link) != top) {
            trees.emplace_back(sys::parent_path(link));
        }
    }
    return trees;
}

} // namespace

WorktreeCheck::WorktreeCheck(sandbox::Request& request) : own_(request.policy.git_top) {
    auto& additions = request.options.additions;
    if (!own_.empty() && std::ranges::any_of(additions, [](const plan::Addition& each) {
            return each.name == "BELLJAR_PYTEST" || each.name == "BELLJAR_HOOKS";
        })) {
        others_ = worktrees_beside(own_);
    }
    if (others_.empty()) {
        return;
    }
    if (auto made = sandbox::Scratch::create()) {
        const std::string& path = exchange_.emplace(std::move(*made)).path();
        request.options.exchange.push_back(path);
        additions.push_back(
            {"BELLJAR_TREES", fmt::format("{}/log\t{}/", path, sys::join(others_, "/\t"))});
    }
}

std::optional<std::string> WorktreeCheck::complaint() const {
    const std::string log =
        exchange_ ? sys::read_file(exchange_->path() + "/log").value_or("") : "";
    const auto loaded = sys::split(log, '\0');
    const std::set files(loaded.begin(), loaded.end());
    for (const std::string& tree : others_) {
        // This worktree may lie inside that one.
        const auto is_foreign = [&](std::string_view file) {
            return sys::is_within(file, tree) &&
                   !(sys::is_within(file, own_) && sys::is_within(own_, tree));
        };
        if (std::ranges::none_of(loaded, is_foreign)) {
            continue;
        }
        for (const std::string& file : watch::tracked_files(tree, ".").value_or(Files())) {
            if (files.contains(file)) {
                return sys::printable(fmt::format(
                    "The tests ran {} from another worktree, {}, and not this one's. {}",
                    sys::short_path(file, tree), tree,
                    file.ends_with(".py")
                        ? "Put this worktree's source first on PYTHONPATH, or install it in a "
                          "virtualenv of its own."
                        : "Give this worktree a node_modules of its own: remove the link to it, if "
                          "there is one, and install the packages here."));
            }
        }
    }
    return std::nullopt;
}

} // namespace belljar::runners
