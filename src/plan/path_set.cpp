#include "belljar/plan/path_set.hpp"

#include "belljar/sys/path.hpp"

namespace belljar::plan {

std::string PathPattern::text() const { return glob.empty() ? path : sys::join_path(path, glob); }

PathSet::PathSet(const std::vector<Rule>& rules, policy::PathClass kind) {
    for (const Rule& rule : rules) {
        if (rule.kind == kind) {
            add(rule);
        }
    }
}

void PathSet::add(const Rule& rule) {
    add({rule.file.path, rule.glob, rule.origin.text, rule.file.type, rule.personal});
    if (!rule.file.links.empty()) {
        // The file's owner may point the link elsewhere while the run lasts.
        add({rule.written, rule.glob, rule.origin.text, host::FileType::link, rule.personal});
    }
}

void PathSet::add(PathPattern pattern) {
    patterns_.add(pattern.path, pattern.glob, entries_.size());
    if (pattern.personal) {
        personal_.add(pattern.path, pattern.glob, entries_.size());
    }
    entries_.push_back(std::move(pattern));
}

const PathPattern* PathSet::matching(std::string_view path) const {
    const auto id = patterns_.covering(path);
    return id ? find(personal_.covering(path).value_or(*id)) : nullptr;
}

const PathPattern* PathSet::covering(std::string_view path) const {
    if (const PathPattern* entry = matching(path)) {
        return entry;
    }
    for (const std::string_view suffix : {"-wal", "-shm", "-journal", ".lock"}) {
        if (path.ends_with(suffix)) {
            const PathPattern* main = matching(path.substr(0, path.size() - suffix.size()));
            const bool is_directory =
                main != nullptr && main->glob.empty() && main->type == host::FileType::directory;
            return is_directory ? nullptr : main;
        }
    }
    return nullptr;
}

const PathPattern* PathSet::beneath(std::string_view path) const {
    return find(patterns_.beneath(path));
}

const PathPattern* PathSet::rooted_beneath(std::string_view path) const {
    return find(patterns_.rooted_beneath(path));
}

const PathPattern* PathSet::reached_by(const std::string& path, const host::Disk& disk) const {
    const PathPattern* named = covering(sys::normal_path(path));
    return named != nullptr || empty() ? named : covering(disk.resolve(path).path);
}

} // namespace belljar::plan
