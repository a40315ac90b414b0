#include "belljar/sys/path.hpp"

#include "belljar/sys/text.hpp"

namespace belljar::sys {

std::string join_path(std::string_view base, std::string_view path) {
    if (path.starts_with('/')) {
        return std::string(path);
    }
    return std::string(base).append(base.ends_with('/') ? "" : "/").append(path);
}

std::string_view next_component(std::string_view& path) {
    while (!path.empty()) {
        const std::string_view name = path.substr(0, path.find('/'));
        path.remove_prefix(name.empty() ? 1 : name.size());
        if (!name.empty() && name != ".") {
            return name;
        }
    }
    return {};
}

std::string normal_path(std::string_view path) {
    const auto holds = [&](std::string_view part) { return path.find(part) != path.npos; };
    if (path.starts_with('/') && !path.ends_with('/') && !path.ends_with('.') && !holds("//") &&
        !holds("./")) {
        return std::string(path);
    }
    std::string normal;
    normal.reserve(path.size());
    for (std::string_view name; !(name = next_component(path)).empty();) {
        if (name != "..") {
            normal += '/';
            normal += name;
        } else if (!normal.empty()) {
            normal.resize(normal.rfind('/'));
        }
    }
    return normal.empty() ? "/" : normal;
}

std::string_view parent_path(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    return slash == 0 || slash == std::string_view::npos ? "/" : path.substr(0, slash);
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

bool is_within(std::string_view path, std::string_view directory) {
    return directory == "/" || (!directory.empty() && path.starts_with(directory) &&
                                (path.size() == directory.size() || path[directory.size()] == '/'));
}

std::string_view short_path(std::string_view path, std::string_view directory) {
    if (directory == "/" || path == directory || !is_within(path, directory)) {
        return path;
    }
    return path.substr(directory.size() + 1);
}

} // namespace belljar::sys
