#include "belljar/plan/environment.hpp"

#include "belljar/plan/patterns.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <climits>
#include <set>

namespace belljar::plan {
namespace {

using policy::Layer;

constexpr std::string_view fallback_path = "/usr/local/bin:/usr/bin:/bin";

class Builder {
public:
    Builder(const policy::Policy& policy, const host::Caller& caller,
            const Surroundings& surroundings)
        : policy_(policy), caller_(caller), surroundings_(surroundings) {}

    void add_defaults() {
        set("PATH", std::string(fallback_path));
        pass("PATH", "default");
        if (!caller_.home.empty()) {
            variables_["HOME"] = {caller_.home, caller_.variable("HOME") != nullptr, "default"};
        }
        if (surroundings_.terminal) {
            pass("TERM", "default");
        }
        variables_["USER"] = {caller_.user, caller_.user_inherited, "default"};
        variables_["LOGNAME"] = variables_["USER"];
        set("LANG", "C.UTF-8");
        set("TZ", "UTC");
        set("BELLJAR", "1");
        set_private("TMPDIR", surroundings_.directories.tmp());
        set_private("XDG_STATE_HOME", surroundings_.directories.state());
        set_private("XDG_RUNTIME_DIR", surroundings_.directories.runtime());
        if (surroundings_.private_cache) {
            set_private("XDG_CACHE_HOME", surroundings_.directories.cache());
        }
        if (surroundings_.private_home) {
            set_private("HOME", surroundings_.directories.home());
        }
    }

    void pass(const std::string& pattern, const std::string& origin) {
        if (const std::string* value = caller_.variable(pattern)) {
            variables_[pattern] = {*value, true, origin};
        }
        if (!is_glob(pattern)) {
            return;
        }
        // Only names that start as the pattern does can fit it.
        const std::string_view start(pattern.data(), pattern.find_first_of("*?["));
        for (auto next = caller_.environment.lower_bound(start);
             next != caller_.environment.end() && next->first.starts_with(start); ++next) {
            const auto& [name, value] = *next;
            if (!by_name_only_.contains(name) && name_matches(pattern, name)) {
                variables_[name] = {value, true, origin};
            }
        }
    }

    void add_passes(Layer layer) {
        for (const auto* rules : {&policy_.pass, &policy_.require}) {
            for (const policy::NameRule& rule : *rules) {
                if (rule.origin.layer == layer) {
                    pass(rule.name, rule.origin.text);
                }
            }
        }
    }

    void add_settings(Layer layer) {
        for (const policy::Setting& setting : policy_.set) {
            if (setting.origin.layer == layer) {
                variables_[setting.name] = {fill(setting.value, layer == Layer::preset), false,
                                            setting.origin.text};
            }
            if (setting.origin.layer == Layer::preset) {
                by_name_only_.insert(setting.name);
            }
        }
    }

    void add_prefixes() {
        for (const policy::Setting& prefix : policy_.prefixes) {
            const std::string words = fill(prefix.value, true);
            const auto [at, is_new] =
                variables_.try_emplace(prefix.name, Variable{words, false, prefix.origin.text});
            if (!is_new && !at->second.value.starts_with(words)) {
                at->second.value.insert(0, words + ' ');
            }
        }
    }

    void add(const Addition& addition) {
        Variable& variable = variables_[addition.name];
        const std::string value = fill(addition.value, true);
        if (addition.separator != 0 && !variable.value.empty()) {
            variable.value = fmt::format("{}{}{}", value, addition.separator, variable.value);
        } else {
            variable = {value, false, "belljar"};
        }
    }

    Variables& variables() { return variables_; }

private:
    void set(const std::string& name, std::string value) {
        variables_[name] = {std::move(value), false, "default"};
    }

    void set_private(const std::string& name, std::string value) {
        set(name, std::move(value));
        by_name_only_.insert(name);
    }

    std::optional<std::string> placeholder(std::string_view name, bool internal) const {
        const PrivateDirectories& directories = surroundings_.directories;
        if (name == "{tmp}") {
            return directories.tmp();
        }
        if (name == "{state}") {
            return directories.state();
        }
        if (name == "{project}") {
            return policy_.project;
        }
        if (name == "{home}") {
            return surroundings_.private_home || caller_.home.empty() ? directories.home()
                                                                      : caller_.home;
        }
        if (name == "{cache}") {
            const std::string cache = caller_.cache_directory();
            return cache.empty() ? directories.cache() : cache;
        }
        if (internal && name == "{run}") {
            return directories.runtime();
        }
        return internal && name == "{lib}" ? std::optional(directories.lib()) : std::nullopt;
    }

    std::string fill(std::string_view text, bool internal) const {
        constexpr std::size_t longest_name = 10;
        std::string value;
        while (!text.empty()) {
            const std::string_view name = text.substr(
                0, text.front() == '{' ? text.substr(0, longest_name).find('}') + 1 : 0);
            const auto filled = placeholder(name, internal);
            value += filled ? std::string_view(*filled) : text.substr(0, 1);
            text.remove_prefix(filled ? name.size() : 1);
        }
        return value;
    }

    const policy::Policy& policy_;
    const host::Caller& caller_;
    const Surroundings& surroundings_;
    Variables variables_;
    std::set<std::string> by_name_only_; ///< No wildcard replaces these.
};

/// What follows the last --jobserver-auth= in MAKEFLAGS; make heeds no earlier one.
std::string_view jobserver(const Variables& environment) {
    constexpr std::string_view option = "--jobserver-auth=";
    const auto flags = environment.find("MAKEFLAGS");
    const std::string_view words = flags == environment.end() ? "" : flags->second.value.c_str();
    const std::size_t at = words.rfind(option);
    const std::string_view rest = at == words.npos ? "" : words.substr(at + option.size());
    return rest.substr(0, rest.find(' '));
}

} // namespace

Result<Variables> make_environment(const policy::Policy& policy, const host::Caller& caller,
                                   const Options& options, const Surroundings& surroundings) {
    for (const policy::NameRule& rule : policy.require) {
        if (caller.variable(rule.name) == nullptr) {
            return fail(
                fmt::format("{}: {} is required and is not set; export it, or move it to env.pass",
                            rule.origin.text, rule.name));
        }
    }
    Builder builder(policy, caller, surroundings);
    builder.add_defaults();
    // What a preset sets gives way to the caller's value only where that is passed by name.
    builder.add_settings(Layer::preset);
    builder.add_passes(Layer::preset);
    if (options.inherit) {
        builder.pass("*", "--inherit");
    }
    for (const Layer layer : {Layer::file, Layer::flag}) {
        builder.add_passes(layer);
        builder.add_settings(layer);
    }
    builder.add_prefixes();
    for (const policy::NameRule& rule : policy.unset) {
        builder.variables().erase(rule.name);
    }
    for (const Addition& addition : options.additions) {
        builder.add(addition);
    }
    return std::move(builder.variables());
}

std::vector<int> jobserver_fds(const Variables& environment) {
    std::vector<int> fds;
    for (const std::string_view part : sys::split(jobserver(environment), ',')) {
        if (const auto fd = sys::parse_number(part); fd && *fd > 2 && *fd <= INT_MAX) {
            fds.push_back(static_cast<int>(*fd));
        }
    }
    return fds;
}

std::string jobserver_fifo(const Variables& environment) {
    constexpr std::string_view prefix = "fifo:";
    const std::string_view named = jobserver(environment);
    return std::string(named.starts_with(prefix) ? named.substr(prefix.size()) : "");
}

std::vector<std::string> withheld(const host::Caller& caller, const Variables& variables) {
    std::vector<std::string> names;
    for (const auto& entry : caller.environment) {
        if (!variables.contains(entry.first)) {
            names.push_back(entry.first);
        }
    }
    return names;
}

bool name_matches(const std::string& pattern, const std::string& name) {
    return component_matches(pattern, name);
}

} // namespace belljar::plan
