#include "belljar/watch/listings.hpp"

#include <dirent.h>

namespace belljar::watch {
namespace {

/// Puts a descriptor that is at the end of the same directory in place of the caller's. Its
/// position then tells a listing that goes on from one that starts again.
bool move_to_end(const Case& in, int fd, int flags) {
    const sys::Fd own(::open(fmt::format("/proc/{}/fd/{}", in.pid(), fd).c_str(),
                             O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    std::array<char, 8192> unused;
    while (::getdents64(own.get(), unused.data(), unused.size()) > 0) {
    }
    return own && in.listener.replace_descriptor(in.call, fd, own.get(), flags);
}

} // namespace

Read<Reply> Listings::answer(const Case& in, const Place& place) {
    constexpr std::size_t most_listings = 1024;
    const int fd = in.trap.first.directory;
    const Shadow& shadow = in.scope.shadow;
    if (!place.is(S_IFDIR) || place.path.empty() ||
        !(place.diverted || (!shadow.find(place.path) && shadow.changes_listing(place.path)))) {
        return Allow{};
    }
    const auto theirs = describe_descriptor(in.pid(), fd);
    if (!theirs) {
        return tl::unexpected<int>(theirs.error());
    }
    const std::pair key(sys::process_of(in.pid()), fd);
    if (theirs->position == 0) {
        if (!move_to_end(in, fd, theirs->flags)) {
            return fail_with(errno);
        }
        // Processes that stop reading half-way leave theirs behind.
        if (listings_.size() >= most_listings) {
            listings_.erase(listings_.begin());
        }
        Listing& listing = listings_[key] = {place.path, shadow.list(place.path)};
        listing.entries.insert(listing.entries.end(),
                               {{"..", DT_DIR, 1}, {".", DT_DIR, place.status.st_ino}});
    }
    const auto found = listings_.find(key);
    if (found == listings_.end() || found->second.directory != place.path) {
        return Allow{};
    }
    std::vector<sys::Entry>& entries = found->second.entries;
    std::string batch;
    for (; !entries.empty(); entries.pop_back()) {
        const sys::Entry& entry = entries.back();
        const auto size =
            static_cast<unsigned short>((offsetof(dirent64, d_name) + entry.name.size() + 8) & ~7U);
        if (batch.size() + size > static_cast<unsigned>(in.trap.value(1))) {
            break;
        }
        dirent64 record{entry.inode, static_cast<off_t>(entries.size()), size, entry.type};
        entry.name.copy(record.d_name, NAME_MAX);
        batch += std::string_view(reinterpret_cast<const char*>(&record), size);
    }
    if (entries.empty()) {
        listings_.erase(found);
    }
    return batch.empty() ? fail_with(EINVAL) : in.put(in.trap.value(), batch, batch.size());
}

} // namespace belljar::watch
