#include "belljar/watch/hard_links.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"

namespace belljar::watch {
namespace {

/// A scan is trusted for this many times as long as it took, which bounds its share of the time.
constexpr int patience = 20;

} // namespace

void HardLinks::scan(const std::string& path, const plan::Ledger& ledger) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) {
        return;
    }
    if (S_ISDIR(status.st_mode)) {
        for (const std::string& name : sys::list_directory(path)) {
            scan(sys::join_path(path, name), ledger);
        }
    } else if (status.st_nlink > 1) {
        originals_.try_emplace({status.st_dev, status.st_ino}, Original{&ledger, path});
    }
}

const HardLinks::Original* HardLinks::find(const struct stat& file, const plan::Ledgers& ledgers) {
    if (S_ISDIR(file.st_mode) || file.st_nlink < 2) {
        return nullptr;
    }
    if (const auto start = std::chrono::steady_clock::now(); start >= stale_at_) {
        originals_.clear();
        for (const plan::Ledger& ledger : ledgers.all()) {
            for (const auto& match :
                 plan::expand_glob(ledger.path, ledger.glob, host::real_disk())) {
                scan(match.path, ledger);
            }
        }
        stale_at_ = start + (std::chrono::steady_clock::now() - start) * patience;
    }
    const auto found = originals_.find({file.st_dev, file.st_ino});
    return found == originals_.end() ? nullptr : &found->second;
}

} // namespace belljar::watch
