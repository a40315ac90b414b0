#pragma once

#include "belljar/watch/scope.hpp"

namespace belljar::watch {

/// Answers getdents64 for the directories that are partly in the shadow.
class Listings {
public:
    Read<Reply> answer(const Case& in, const Place& place);

private:
    /// What is left to give of one directory.
    struct Listing {
        std::string directory;
        std::vector<sys::Entry> entries;
    };

    std::map<std::pair<pid_t, int>, Listing> listings_; ///< By process and descriptor.
};

} // namespace belljar::watch
