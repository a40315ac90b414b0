#include "belljar/policy/presets.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/policy/parsed_presets.hpp"
#include "belljar/policy/rules.hpp"
#include "belljar/policy/tool_settings.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <unistd.h>

#include <algorithm>

namespace belljar::policy {
namespace {

Node to_node(const ConstantNode& constant) {
    Node node{constant.type, std::string(constant.key), std::string(constant.text), constant.line};
    node.children.reserve(constant.children.size());
    std::ranges::transform(constant.children, std::back_inserter(node.children), to_node);
    return node;
}

using Nodes = std::span<const ConstantNode>;

const ConstantNode* entry_of(const ConstantNode& table, std::string_view key) {
    const auto found = std::ranges::find(table.children, key, &ConstantNode::key);
    return found != table.children.end() ? &*found : nullptr;
}

Nodes children_of(const ConstantNode& table, std::string_view key) {
    const ConstantNode* node = entry_of(table, key);
    return node != nullptr ? node->children : Nodes();
}

/// The NAME of a leading $NAME or ${NAME}, or empty.
std::string_view leading_name(std::string_view text) {
    const std::string_view first = text.substr(0, text.find('/'));
    if (!first.starts_with('$')) {
        return {};
    }
    return first.starts_with("${") ? first.substr(2, first.size() - 3) : first.substr(1);
}

class Preset {
public:
    Preset(const ConstantNode& file, const Surroundings& around, Policy& policy)
        : around_(around), caller_(around.caller),
          policy_(policy), source_{fmt::format("preset {}", file.key), Layer::preset,
                                   policy.project, around.caller},
          header_(file.children[0]), rules_{.type = Node::Type::table,
                                            .children = file.children.subspan(1)} {}

    bool is_always_used() const {
        return entry_of(header_, "always") != nullptr || any_exists(list("installed"));
    }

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
            drop_overruled_settings();
            find_places();
            add_caches();
            place_rules(first);
            add_outputs_of_folders(first);
            fit_settings(first_setting);
            add_files();
        });
    }

private:
    Nodes list(std::string_view key) const { return children_of(header_, key); }

    Origin origin_of(const ConstantNode& node) const {
        return {Layer::preset, fmt::format("{}:{}", source_.name, node.line)};
    }

    /// `text` with a leading ~, {cache}, {config}, {data}, place or variable expanded. Empty unless
    /// that is absolute.
    std::string absolute(std::string_view text) const {
        const std::string_view first = text.substr(0, text.find('/'));
        std::string start(first);
        if (first == "~") {
            start = caller_.home;
        } else if (first == "{cache}") {
            start = caller_.cache_directory();
        } else if (first == "{config}") {
            start = caller_.config_directory();
        } else if (first == "{data}") {
            start = absolute("${XDG_DATA_HOME}");
            start = start.empty() ? absolute("~/.local/share") : start;
        } else if (const auto place = places_.find(leading_name(first)); place != places_.end()) {
            start = place->second;
        } else if (first.starts_with('$')) {
            const std::string* value = caller_.variable(leading_name(first));
            start = value != nullptr ? *value : "";
        }
        const bool is_absolute = start.starts_with('/') || text.starts_with('/');
        return is_absolute ? start.append(text.substr(first.size())) : "";
    }

    bool any_exists(Nodes paths) const {
        return std::ranges::any_of(paths, [&](const ConstantNode& path) {
            return ::access(absolute(path.text).c_str(), F_OK) == 0;
        });
    }

    /// Whether a folder is in the project, and has one of the files that `key` lists.
    bool has(const Folder& folder, std::string_view key) const {
        return std::ranges::any_of(list(key), [&](auto& file) { return folder.has(file.text); }) &&
               sys::is_within(folder.path(), policy_.project);
    }

    /// A path that comes from outside the preset goes in `base`, where it has no wildcards.
    void add_path(PathClass kind, std::string_view text, std::string base,
                  const ConstantNode& from) {
        policy_.paths.push_back(
            PathRule{kind, std::string(text), std::move(base), origin_of(from)});
    }

    /// What the last of the tool's own files that has this setting says.
    std::string stored(std::string_view name) const {
        std::string last;
        for (const ConstantNode& file : list("settings")) {
            if (auto value = setting_in(absolute(file.text), std::string(name)); !value.empty()) {
                last = std::move(value);
            }
        }
        return last;
    }

    void drop_overruled_settings() {
        for (const ConstantNode& name : list("set_unless")) {
            if (any_exists(name.children)) {
                std::erase_if(policy_.set, [&](const Setting& setting) {
                    return setting.name == name.key && setting.origin.layer == Layer::preset;
                });
            }
        }
    }

    void find_places() {
        for (const ConstantNode& place : list("places")) {
            const std::string* value = caller_.variable(place.key);
            const bool is_variable =
                std::ranges::count(policy_.pass, place.key, &NameRule::name) +
                    std::ranges::count(policy_.set, place.key, &Setting::name) >
                0;
            std::string path;
            if (is_variable && value != nullptr && !value->empty()) {
                // Of a list such as GOPATH, the first entry takes the writes.
                const std::string first = value->substr(0, value->find(':'));
                path = first.starts_with('~') ? absolute(first)
                                              : sys::join_path(caller_.directory, first);
            } else {
                path = absolute(stored(place.key));
            }
            places_[place.key] = path.empty() ? absolute(place.text) : sys::normal_path(path);
        }
    }

    void add_caches() {
        for (const ConstantNode& path : list("write_if_present")) {
            if (any_exists({&path, 1})) {
                add_path(PathClass::write, path.text, "/", path);
            }
        }
    }

    /// Roots the rules at their places. A cache that holds the project or HOME is no cache, and one
    /// inside the checkout is an output, so that it covers nothing tracked.
    void place_rules(std::size_t first) {
        std::vector<PathRule> placed;
        for (PathRule& rule : std::span(policy_.paths).subspan(first)) {
            const std::string path = absolute(rule.text);
            if (rule.kind == PathClass::hide && rule.text.starts_with('~') &&
                policy_.home.value != Home::empty) {
                continue;
            }
            if (const auto place = places_.find(leading_name(rule.text)); place != places_.end()) {
                if (path.empty()) {
                    continue;
                }
                rule.base = place->second;
                rule.text = '.' + rule.text.substr(rule.text.find('/'));
            }
            if (!path.empty() &&
                (rule.kind == PathClass::write || rule.kind == PathClass::private_)) {
                const std::string real = host::real_disk().resolve(path).path;
                if (sys::is_within(policy_.project, real) || sys::is_within(caller_.home, real)) {
                    continue;
                }
                if (rule.kind == PathClass::write &&
                    sys::is_within(real,
                                   policy_.git_top.empty() ? policy_.project : policy_.git_top)) {
                    rule.kind = PathClass::output;
                }
            }
            placed.push_back(std::move(rule));
        }
        policy_.paths.resize(first);
        std::ranges::move(placed, std::back_inserter(policy_.paths));
    }

    /// The preset's own rules start at index `first`.
    void add_outputs_of_folders(std::size_t first) {
        const std::size_t end = policy_.paths.size();
        for (const Folder& folder : around_.folders) {
            const bool is_used = folder.path() != policy_.project && has(folder, "detect");
            for (std::size_t index = first; is_used && index < end; ++index) {
                PathRule rule = policy_.paths[index];
                if (rule.kind == PathClass::output && rule.text.find_first_of("*~{") != 0 &&
                    !rule.text.starts_with("./")) {
                    rule.base = folder.path();
                    policy_.paths.push_back(std::move(rule));
                }
            }
            if (has(folder, "build_marks") && !has(folder, "source_marks")) {
                add_path(PathClass::output, "./", folder.path(), list("build_marks")[0]);
            }
            for (const ConstantNode& file : has(folder, "declare") ? list("declare") : Nodes()) {
                for (const auto& text :
                     outputs_declared_in(sys::join_path(folder.path(), file.text))) {
                    add_path(PathClass::output, text, folder.path(), file);
                }
            }
        }
    }

    /// The preset's variables start at index `first`.
    void fit_settings(std::size_t first) {
        for (Setting& setting : std::span(policy_.set).subspan(first)) {
            if (setting.value.starts_with("${") || setting.value.starts_with("{config}")) {
                setting.value = absolute(setting.value);
            }
        }
        std::erase_if(policy_.set, [](const Setting& setting) {
            return setting.origin.layer == Layer::preset && setting.value.empty();
        });
        for (const ConstantNode& prefix : list("prefixes")) {
            const std::string name(prefix.key);
            policy_.prefixes.push_back({name, std::string(prefix.text), origin_of(prefix)});
            // The variable would take the place of what the tool has stored.
            if (std::string value = stored(name); !value.empty()) {
                policy_.set.push_back({name, std::move(value), origin_of(prefix)});
            }
        }
    }

    void add_files() {
        for (const ConstantNode& entry : list("files")) {
            const auto text_of = [&](std::string_view key) {
                const ConstantNode* node = entry_of(entry, key);
                return std::string(node != nullptr ? node->text : "");
            };
            ToolFile file{.path = text_of("at"), .original = absolute(text_of("from"))};
            if (!file.path.starts_with("{run}")) {
                file.path = file.path.empty() ? file.original : absolute(file.path);
            }
            std::vector<std::string> kept;
            for (const ConstantNode& pattern : children_of(entry, "keep")) {
                kept.emplace_back(pattern.text);
            }
            if (entry_of(entry, "text") != nullptr) {
                file.text = text_of("text");
            } else if (!kept.empty()) {
                file.text = excerpt_of(file.original, kept);
            }
            policy_.tool_files.push_back(std::move(file));
        }
    }

    const Surroundings& around_;
    const host::Caller& caller_;
    Policy& policy_;
    Source source_;
    const ConstantNode& header_;                     ///< The table [preset].
    ConstantNode rules_;                             ///< The other tables.
    std::map<std::string_view, std::string> places_; ///< Absolute, or empty.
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
