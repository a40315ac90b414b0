#include "belljar/plan/areas.hpp"

namespace belljar::plan {

std::string_view name_of(Access access) {
    switch (access) {
    case Access::write: return "write";
    case Access::discard: return "private";
    case Access::empty: return "empty";
    case Access::read_only: return "read-only";
    case Access::protect: return "protect";
    }
    return {};
}

Areas::Areas() { areas_["/"].file = {"/", host::FileType::directory}; }

void Areas::add(Area area) {
    const auto rank = [](const Area& each) {
        return std::tuple(each.access == Access::protect, each.origin.layer, each.access);
    };
    if (area.exists()) {
        area.directory = area.file.type == host::FileType::directory;
    }
    longest_ = std::max(longest_, area.file.path.size());
    const auto [place, added] = areas_.try_emplace(area.file.path);
    if (added || rank(area) > rank(place->second)) {
        place->second = std::move(area);
    }
}

const Area& Areas::at(std::string_view path) const {
    if (path.size() > longest_) {
        path = sys::parent_path(path.substr(0, longest_ + 1));
    }
    while (true) {
        if (const auto found = areas_.find(path); found != areas_.end()) {
            return found->second;
        }
        path = sys::parent_path(path);
    }
}

const Area& Areas::around(const Area& area) const { return at(sys::parent_path(area.file.path)); }

} // namespace belljar::plan
