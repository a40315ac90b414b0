#include "belljar/policy/presets.hpp"

#include "belljar/policy/parsed_presets.hpp"
#include "belljar/policy/rules.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <charconv>

namespace belljar::policy {
namespace {

Node to_node(const ConstantNode& constant) {
    Node node{constant.type, std::string(constant.key), std::string(constant.text), constant.line};
    node.children.reserve(constant.children.size());
    std::ranges::transform(constant.children, std::back_inserter(node.children), to_node);
    return node;
}

/// `text` with a leading ~, {cache}, {config}, $NAME or ${NAME} expanded. Empty unless that is
/// absolute.
std::string absolute_path(std::string_view text, const host::Caller& caller) {
    const std::string_view first = text.substr(0, text.find('/'));
    std::string start(first);
    if (first == "~") {
        start = caller.home;
    } else if (first == "{cache}") {
        start = caller.cache_directory();
    } else if (first == "{config}") {
        start = caller.config_directory();
    } else if (first.starts_with('$')) {
        const std::string* value = caller.variable(
            first.starts_with("${") ? first.substr(2, first.size() - 3) : first.substr(1));
        start = value != nullptr ? *value : "";
    }
    const bool absolute = start.starts_with('/') || text.starts_with('/');
    return absolute ? start.append(text.substr(first.size())) : "";
}

/// The last value that lines of NAME = VALUE give to `name`.
std::string_view setting_in(std::string_view text, std::string_view name) {
    std::string_view value;
    for (const std::string_view line : sys::split(text, '\n')) {
        const std::size_t equals = line.find('=');
        if (equals != line.npos && sys::trim(line.substr(0, equals)) == name) {
            value = sys::trim(line.substr(equals + 1));
        }
    }
    return value.size() > 1 && value.starts_with('"') ? value.substr(1, value.size() - 2) : value;
}

class Preset {
public:
    Preset(const ConstantNode& file, const Surroundings& around, Policy& policy)
        : around_(around), policy_(policy), source_{fmt::format("preset {}", file.key),
                                                    Layer::preset, policy.project, around.caller},
          header_(file.children[0]), rules_{.type = Node::Type::table,
                                            .children = file.children.subspan(1)} {}

    bool is_always_used() const { return find("always") != nullptr; }

    bool is_detected() const {
        const std::string_view name = around_.program.substr(around_.program.rfind('/') + 1);
        return std::ranges::count(list("programs"), name, &ConstantNode::text) > 0 ||
               std::ranges::any_of(around_.folders,
                                   [&](const Folder& folder) { return has(folder, "detect"); });
    }

    Result<> add() {
        const std::size_t first = policy_.paths.size();
        const std::size_t first_setting = policy_.set.size();
        return read_rules(source_, to_node(rules_), policy_).map([&] {
            add_outputs_of_folders(first);
            add_caches();
            add_moved_caches();
            fit_settings(first_setting);
            add_jobserver();
        });
    }

private:
    const ConstantNode* find(std::string_view key) const {
        const auto found = std::ranges::find(header_.children, key, &ConstantNode::key);
        return found != header_.children.end() ? &*found : nullptr;
    }

    std::span<const ConstantNode> list(std::string_view key) const {
        const ConstantNode* node = find(key);
        return node != nullptr ? node->children : std::span<const ConstantNode>();
    }

    bool exists(std::string_view path) const {
        return ::access(absolute_path(path, around_.caller).c_str(), F_OK) == 0;
    }

    /// Whether a folder is in the project, and has one of the files that `key` lists.
    bool has(const Folder& folder, std::string_view key) const {
        return std::ranges::any_of(list(key), [&](auto& file) { return folder.has(file.text); }) &&
               sys::is_within(folder.path(), policy_.project);
    }

    /// A path that comes from outside the preset goes in `base`, where it has no wildcards.
    PathRule& add_path(PathClass kind, std::string_view text, std::string base,
                       const ConstantNode& from) {
        const Origin origin{Layer::preset, fmt::format("{}:{}", source_.name, from.line)};
        return policy_.paths.emplace_back(
            PathRule{kind, std::string(text), std::move(base), origin});
    }

    /// The preset's own rules start at index `first`.
    void add_outputs_of_folders(std::size_t first) {
        const std::size_t end = policy_.paths.size();
        for (const Folder& folder : around_.folders) {
            const bool is_used = folder.path() != policy_.project && has(folder, "detect");
            for (std::size_t index = first; is_used && index < end; ++index) {
                PathRule rule = policy_.paths[index];
                if (rule.kind == PathClass::output && !rule.text.starts_with("**")) {
                    rule.base = folder.path();
                    policy_.paths.push_back(std::move(rule));
                }
            }
            if (has(folder, "build_marks") && !has(folder, "source_marks")) {
                add_path(PathClass::output, "./", folder.path(), list("build_marks")[0]);
            }
        }
    }

    void add_caches() {
        for (const ConstantNode& path : list("write_if_present")) {
            if (exists(path.text)) {
                add_path(PathClass::write, path.text, "/", path);
            }
        }
        if (const ConstantNode* name = find("tmp_cache")) {
            char uid[8] = {};
            std::to_chars(uid, uid + sizeof uid, around_.caller.uid, 36);
            add_path(PathClass::write, fmt::format("{{cache}}/belljar/{}{}/", name->text, uid), "/",
                     *name)
                .link_in_tmp = fmt::format("{}{}", name->text, uid);
        }
    }

    void add_moved_caches() {
        const host::Caller& caller = around_.caller;
        const auto add_cache = [&](const ConstantNode& cache, std::string_view value) {
            // Of a list such as GOPATH, the first entry takes the writes.
            const std::string base = absolute_path(value.substr(0, value.find(':')), caller);
            const std::string path = sys::normal_path(sys::join_path(base, cache.text));
            if (!base.empty() && !sys::is_within(caller.home, path)) {
                add_path(PathClass::write, cache.text, base, cache);
                moved_[cache.key] = base;
            }
        };
        for (const ConstantNode& cache : list("caches")) {
            const std::string* value = caller.variable(cache.key);
            if (value != nullptr && std::ranges::count(policy_.pass, cache.key, &NameRule::name)) {
                add_cache(cache, *value);
            }
        }
        for (const ConstantNode& file : list("settings")) {
            const std::string path = absolute_path(file.text, caller);
            if (struct stat status{};
                ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
                const std::string text = sys::read_file(path, max_policy_bytes).value_or("");
                for (const ConstantNode& cache : list("caches")) {
                    add_cache(cache, setting_in(text, cache.key));
                }
            }
        }
    }

    /// The preset's variables, from index `first`, give way to the tool's own settings.
    void fit_settings(std::size_t first) {
        if (std::ranges::any_of(list("set_unless"), [&](const ConstantNode& sign) {
                return moved_.contains(sign.text) || exists(sign.text);
            })) {
            policy_.set.resize(first);
        }
        for (const ConstantNode& setting : list("variables")) {
            if (moved_.contains(setting.key)) {
                moved_[setting.text] = moved_[setting.key];
            }
        }
        for (Setting& setting : std::span(policy_.set).subspan(first)) {
            if (moved_.contains(setting.name)) {
                setting.value = moved_[setting.name];
            } else if (setting.value.starts_with("{config}")) {
                setting.value = absolute_path(setting.value, around_.caller);
            }
        }
    }

    void add_jobserver() {
        constexpr std::string_view option = "--jobserver-auth=fifo:";
        const ConstantNode* key = find("jobserver");
        const std::string* flags = around_.caller.variable("MAKEFLAGS");
        if (key == nullptr || flags == nullptr) {
            return;
        }
        for (const std::string_view word : sys::split(*flags, ' ')) {
            const std::string path(word.starts_with(option) ? word.substr(option.size()) : "");
            if (struct stat status{};
                ::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode)) {
                add_path(PathClass::write, path, around_.caller.directory, *key);
            }
        }
    }

    const Surroundings& around_;
    Policy& policy_;
    Source source_;
    const ConstantNode& header_;                    ///< The table [preset].
    ConstantNode rules_;                            ///< The other tables.
    std::map<std::string_view, std::string> moved_; ///< The `caches` that have a value.
};

} // namespace

std::vector<std::string> preset_names() {
    std::vector<std::string> names;
    for (const ConstantNode& file : parsed_presets()) {
        names.emplace_back(file.key);
    }
    return names;
}

Result<> add_presets(const Surroundings& around, Detect detect, Policy& policy) {
    const std::vector<std::string> named = std::exchange(policy.presets, {});
    for (const ConstantNode& file : parsed_presets()) {
        Preset preset(file, around, policy);
        if (std::ranges::count(named, file.key) > 0 ||
            (detect == Detect::all && preset.is_detected())) {
            policy.presets.emplace_back(file.key);
        } else if (detect == Detect::nothing || !preset.is_always_used()) {
            continue;
        }
        if (auto added = preset.add(); !added) {
            return added;
        }
    }
    return {};
}

} // namespace belljar::policy
