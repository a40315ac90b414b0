#pragma once

#include "belljar/plan/ledgers.hpp"

#include <sys/stat.h>

#include <chrono>

namespace belljar::watch {

/// Tells whether a file is a ledger under another name.
class HardLinks {
public:
    struct Original {
        const plan::Ledger* ledger;
        std::string path;
    };

    /// Null unless the file has several names, and one of them is in `ledgers`.
    const Original* find(const struct stat& file, const plan::Ledgers& ledgers);

private:
    void scan(const std::string& path, const plan::Ledger& ledger);

    std::map<std::pair<dev_t, ino_t>, Original> originals_;
    std::chrono::steady_clock::time_point stale_at_;
};

} // namespace belljar::watch
