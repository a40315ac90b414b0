#include "belljar/policy/presets.hpp"

#include "belljar/policy/entries.hpp"
#include "belljar/policy/rules.hpp"
#include "belljar/sys/embedded.hpp"
#include "belljar/sys/fd.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

namespace belljar::policy {
namespace {

constexpr std::string_view folder = "policies/";

/// Names are looked up one by one, since listing a directory takes longer the more it holds.
struct Toolchain {
    std::string_view preset;
    std::array<const char*, 10> signs;
};

constexpr Toolchain toolchains[] = {
    {"python",
     {"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "conftest.py",
      "tests/conftest.py", "requirements.txt", "Pipfile", ".python-version"}},
    {"node", {"package.json"}},
    {"go", {"go.mod", "go.work"}},
    {"rust", {"Cargo.toml"}},
    {"jvm", {"pom.xml", "build.gradle", "build.gradle.kts", "gradlew"}},
    {"cpp", {"CMakeLists.txt", "CMakeCache.txt", "meson.build", "configure.ac", "Makefile"}},
};

bool is_used_in(const Toolchain& toolchain, const sys::Fd& directory) {
    return std::ranges::any_of(toolchain.signs, [&](const char* sign) {
        return sign != nullptr && ::faccessat(directory.get(), sign, F_OK, AT_EACCESS) == 0;
    });
}

/// The cpp preset pins ccache's default places. With CCACHE_DIR, or an old-style ~/.ccache, ccache
/// keeps its cache and its settings there instead, and finds them unaided.
void follow_ccache(Policy& preset, const host::Caller& caller) {
    const bool chosen = caller.variable("CCACHE_DIR") != nullptr;
    const bool old_style = !chosen && !caller.home.empty() &&
                           ::access(sys::join_path(caller.home, ".ccache/").c_str(), F_OK) == 0;
    if (!chosen && !old_style) {
        return;
    }
    std::erase_if(preset.set, [](const Setting& each) {
        return each.origin.layer == Layer::preset && each.name.starts_with("CCACHE_");
    });
    for (PathRule& rule : preset.paths) {
        if (old_style && rule.text == "{cache}/ccache/") {
            rule.text = "~/.ccache/";
        }
    }
}

} // namespace

std::vector<std::string> preset_names() {
    std::vector<std::string> names;
    for (const auto& file : sys::embedded_files()) {
        if (file.name.starts_with(folder)) {
            names.emplace_back(file.name.substr(folder.size()));
        }
    }
    return names;
}

std::vector<std::string> detect_presets(const std::string& project, const std::string& directory) {
    std::vector<sys::Fd> places;
    for (std::string place = sys::is_within(directory, project) ? directory : project;;
         place = std::string(sys::parent_path(place))) {
        places.emplace_back(::open(place.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
        if (place == project) {
            break;
        }
    }
    std::vector<std::string> found;
    for (const Toolchain& toolchain : toolchains) {
        if (std::ranges::any_of(places,
                                [&](auto& place) { return is_used_in(toolchain, place); })) {
            found.emplace_back(toolchain.preset);
        }
    }
    return found;
}

Result<> add_preset(const std::string& name, const host::Caller& caller, Policy& policy) {
    const Source source{"preset " + name, Layer::preset, policy.project, caller};
    policy.presets.push_back(name);
    return parse_document(sys::embedded(fmt::format("{}{}", folder, name)), source.name)
        .and_then([&](const Node& top) { return read_rules(source, top, policy); })
        .map([&] {
            if (name == "cpp") {
                follow_ccache(policy, caller);
            }
        });
}

} // namespace belljar::policy
