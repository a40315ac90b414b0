#include "belljar/watch/other_names.hpp"

#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <dirent.h>

namespace belljar::watch {
namespace {

using host::FileType;
using namespace std::chrono_literals;

/// A walk is trusted for this many times as long as it took, which bounds its share of the time.
constexpr int patience = 20;
/// A link may lead to a whole disk, so only this many files are looked at beyond the ledgers.
constexpr std::size_t most_files_beyond = 200'000;

} // namespace

void OtherNames::follow(const host::Resolved& file, const plan::PathPattern& ledger) {
    const auto add = [&](const std::string& path, FileType type) {
        if (ledgers_->covering(path) == nullptr && targets_.covering(path) == nullptr) {
            targets_.add({path, "", ledger.origin, type, ledger.personal});
        }
    };
    if (file.type == FileType::device) {
        return;
    }
    add(file.path, file.type);
    // A link to a directory on the way may lead to much else besides.
    for (const host::Link& link : file.links) {
        if (host::real_disk().resolve(link.path).path == file.path) {
            add(link.path, FileType::link);
        }
    }
}

void OtherNames::visit(const std::string& path, unsigned char type,
                       const plan::PathPattern& ledger) {
    struct stat status {};
    if (budget_ == 0) {
        incomplete_ = true;
        return;
    }
    --budget_;
    if ((type == DT_UNKNOWN || (inodes_ && type != DT_DIR)) &&
        ::lstat(path.c_str(), &status) == 0) {
        type = IFTODT(status.st_mode);
    }
    if (type == DT_LNK) {
        follow(host::real_disk().resolve(path), ledger);
    } else if (type == DT_DIR) {
        std::vector<std::pair<std::string, unsigned char>> entries;
        if (DIR* directory = ::opendir(path.c_str())) {
            while (const dirent* entry = ::readdir(directory)) {
                const std::string_view name = entry->d_name;
                if (name != "." && name != ".." && (inodes_ || entry->d_type != DT_REG)) {
                    entries.emplace_back(name, entry->d_type);
                }
            }
            ::closedir(directory);
        }
        for (const auto& [name, its_type] : entries) {
            visit(sys::join_path(path, name), its_type, ledger);
        }
    } else if (inodes_ && status.st_nlink > 1) {
        originals_.insert({{status.st_dev, status.st_ino},
                           {path, "", ledger.origin, FileType::regular, ledger.personal}});
    }
}

void OtherNames::walk(const plan::PathSet& ledgers, bool inodes) {
    const Clock::time_point start = Clock::now();
    ledgers_ = &ledgers;
    inodes_ = inodes;
    targets_ = {};
    if (inodes) {
        originals_.clear();
    }
    budget_ = SIZE_MAX;
    for (const plan::PathPattern& ledger : ledgers.all()) {
        for (const auto& match : plan::expand_glob(ledger.path, ledger.glob, host::real_disk())) {
            if (ledgers.covering(match.path) == nullptr) {
                follow(match, ledger);
            } else {
                visit(match.path, DT_UNKNOWN, ledger);
            }
        }
    }
    budget_ = most_files_beyond;
    // NOLINTNEXTLINE(modernize-loop-convert): the walk adds to the targets.
    for (std::size_t i = 0; i < targets_.all().size(); ++i) {
        if (const plan::PathPattern target = targets_.all()[i]; target.type != FileType::link) {
            visit(target.path, DT_UNKNOWN, target);
        }
    }
    const Clock::duration trusted = (Clock::now() - start) * patience;
    links_stale_at_ = start + 1s + trusted;
    inodes_stale_at_ = inodes ? start + trusted : inodes_stale_at_;
}

const plan::PathSet& OtherNames::link_targets(const plan::PathSet& ledgers) {
    if (Clock::now() >= links_stale_at_) {
        walk(ledgers, false);
    }
    return targets_;
}

const plan::PathPattern* OtherNames::original_of(const struct stat& file,
                                                 const plan::PathSet& ledgers) {
    if (S_ISDIR(file.st_mode) || file.st_nlink < 2) {
        return nullptr;
    }
    if (Clock::now() >= inodes_stale_at_) {
        walk(ledgers, true);
    }
    const auto found = originals_.find({file.st_dev, file.st_ino});
    return found == originals_.end() ? nullptr : &found->second;
}

Notes OtherNames::gaps(std::string_view consequence) const {
    if (!incomplete_) {
        return {};
    }
    return {{Severity::warning, fmt::format("The links in ledgers lead to more than {},000 files. "
                                            "Links among the rest {}.",
                                            most_files_beyond / 1000, consequence)}};
}

} // namespace belljar::watch
