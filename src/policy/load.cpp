#include "belljar/policy/load.hpp"

#include "belljar/policy/entries.hpp"
#include "belljar/policy/presets.hpp"
#include "belljar/policy/rules.hpp"
#include "belljar/policy/search.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::policy {
namespace {

/// Turns the flags into rules, and keeps the first error.
class FlagReader {
public:
    explicit FlagReader(const host::Caller& caller) : caller_(caller) {}

    Result<Policy> read(const Flags& flags) {
        each("--preset", flags.presets,
             [&](auto& text) { return add_preset_name(policy_.presets, text); });
        each("--pass", flags.pass,
             [&](auto& text) { return add_name(policy_.pass, text, Wildcards::yes); });
        each("--unset", flags.unset,
             [&](auto& text) { return add_name(policy_.unset, text, Wildcards::no); });
        each("--set", flags.set, [&](auto& text) { return add_setting(text); });
        add_paths("--protect", flags.protect, PathClass::protect);
        add_paths("--read-only", flags.read_only, PathClass::read_only);
        add_paths("--private", flags.private_, PathClass::private_);
        add_paths("--write", flags.write, PathClass::write);
        choose("--network", flags.network, policy_.network, parse_network);
        choose("--timeout", flags.timeout, policy_.timeout, sys::parse_duration);
        return error_ ? fail(*error_) : Result<Policy>(std::move(policy_));
    }

private:
    template <class Take>
    void each(const char* flag, const std::vector<std::string>& values, const Take& take) {
        origin_ = {Layer::flag, flag};
        for (const std::string& value : values) {
            if (const Result<> taken = take(value); !taken && !error_) {
                error_ = fmt::format("{}: {}", flag, taken.error().message);
            }
        }
    }

    template <class T, class Parse>
    void choose(const char* flag, const std::optional<std::string>& word, Choice<T>& choice,
                const Parse& parse) {
        if (word) {
            each(flag, {*word}, [&](auto& text) {
                return parse(text).map([&](auto value) { choice = {value, origin_}; });
            });
        }
    }

    /// However odd a name is, it is no slip if the caller has such a variable.
    Result<std::string> name_in(const std::string& text, Wildcards wildcards) const {
        return caller_.variable(text) != nullptr ? text : checked_name(text, wildcards);
    }

    Result<> add_name(std::vector<NameRule>& list, const std::string& text, Wildcards wildcards) {
        return name_in(text, wildcards).map([&](std::string name) {
            list.push_back({std::move(name), origin_});
        });
    }

    Result<> add_setting(const std::string& text) {
        const auto equals = text.find('=');
        if (equals == std::string::npos) {
            return fail("write NAME=VALUE. To keep the caller's value, use --pass NAME.");
        }
        auto name = name_in(text.substr(0, equals), Wildcards::no);
        if (!name) {
            return failure(name);
        }
        policy_.set.push_back({std::move(*name), text.substr(equals + 1), origin_});
        return check_value(policy_.set.back().value);
    }

    void add_paths(const char* flag, const std::vector<std::string>& values, PathClass kind) {
        each(flag, values, [&](auto& text) {
            return checked_path(text, caller_.directory).map([&](std::string path) {
                policy_.paths.push_back({kind, std::move(path), caller_.directory, origin_});
            });
        });
    }

    const host::Caller& caller_;
    Policy policy_;
    Origin origin_;
    std::optional<std::string> error_;
};

Source source_of(const PolicyFile& file, const host::Caller& caller) {
    return {file.text, file.name, Layer::file,
            file.directory.empty() ? caller.directory : file.directory};
}

template <class Name> std::vector<Name> names_of(const std::vector<Profile>& profiles) {
    std::vector<Name> names;
    names.reserve(profiles.size());
    for (const Profile& profile : profiles) {
        names.emplace_back(profile.name);
    }
    return names;
}

/// The file's rules with the chosen profiles added.
Result<Rules> file_rules(const host::Caller& caller, const Flags& flags,
                         const std::optional<PolicyFile>& file) {
    auto text = file ? read_policy(source_of(*file, caller)) : PolicyText{};
    if (!text) {
        return failure(text);
    }
    for (const std::string& name : flags.profiles) {
        if (text->profiles.empty()) {
            return fail(fmt::format(
                "--profile {}: {}. A profile is a table such as [profile.{}.env].", name,
                file ? file->name + " has no profiles" : "there is no policy file", name));
        }
        const auto index = pick("profile", name, names_of<std::string_view>(text->profiles));
        if (!index) {
            return fail(fmt::format("--profile: {}", index.error().message));
        }
        merge(text->rules.policy, text->profiles[*index].rules.policy);
    }
    return std::move(text->rules);
}

Result<Policy> own_rules(const host::Caller& caller) {
    const auto file = find_protect_list(caller);
    if (!file) {
        return failure(file);
    }
    return *file ? read_protect_list(source_of(**file, caller)) : Policy{};
}

/// Adds each of the named presets once.
Result<> add_presets(Policy& policy, const std::vector<std::string>& names,
                     const host::Caller& caller) {
    for (const std::string& name : names) {
        if (std::ranges::find(policy.presets, name) == policy.presets.end()) {
            auto preset = read_preset(name, policy.project, caller);
            if (!preset) {
                return failure(preset);
            }
            policy.presets.push_back(name);
            merge(policy, std::move(*preset));
        }
    }
    return {};
}

} // namespace

Result<Policy> load(const host::Caller& caller, const Flags& flags) {
    auto from_flags = FlagReader(caller).read(flags);
    if (!from_flags) {
        return from_flags;
    }
    const std::string git_top = find_git_top(caller.directory);
    const auto file = find_policy_file(caller, flags, git_top);
    auto declared = file ? file_rules(caller, flags, *file) : failure(file);
    if (!declared) {
        return failure(declared);
    }
    auto own = own_rules(caller);
    if (!own) {
        return own;
    }
    auto policy = locate_project(caller, flags, git_top, *file);
    if (!policy) {
        return policy;
    }

    Policy rules;
    if (!declared->names_presets) {
        rules.presets = detect_presets(policy->project, caller.directory);
    }
    merge(rules, std::move(declared->policy));
    merge(rules, std::move(*own));
    merge(rules, std::move(*from_flags));
    if (auto added = add_presets(*policy, std::exchange(rules.presets, {}), caller); !added) {
        return failure(added);
    }
    merge(*policy, std::move(rules));
    return policy;
}

std::vector<std::string> profile_names(const host::Caller& caller, const Flags& flags) {
    const auto file = find_policy_file(caller, flags, find_git_top(caller.directory));
    if (!file || !*file) {
        return {};
    }
    const auto text = read_policy(source_of(**file, caller));
    return text ? names_of<std::string>(text->profiles) : std::vector<std::string>{};
}

} // namespace belljar::policy
