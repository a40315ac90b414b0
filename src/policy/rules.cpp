// The keys of the policy format, and what each one takes.
#include "belljar/policy/rules.hpp"

#include "belljar/policy/address.hpp"
#include "belljar/policy/entries.hpp"
#include "belljar/policy/presets.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::policy {
namespace {

using Type = Node::Type;

/// One key's value on its way into the policy.
struct Field {
    const Source& source;
    const Node& node;
    Policy& policy;
    bool in_profile = false;

    Field at(const Node& other) const { return {source, other, policy, in_profile}; }
    bool is_flag() const { return source.layer == Layer::flag; }
    Origin origin() const {
        return {source.layer,
                is_flag() ? source.name : fmt::format("{}:{}", source.name, node.line)};
    }
    auto refuse(std::string_view message) const {
        return fail(fmt::format("{}: {}", origin().text, message));
    }
    auto expected(std::string_view what) const {
        return refuse(fmt::format("{} takes {}", node.key, what));
    }
};

/// Gives `take` each string of a list. A lone string is a list of one.
template <class Take> Result<> each_string(const Field& field, const Take& take) {
    for (const Node& item : field.node.items()) {
        if (item.type != Type::string) {
            return field.at(item).refuse(fmt::format(
                "{0} takes a list of quoted texts: {0} = [\"a\", \"b\"]", field.node.key));
        }
        if (Result<> taken = take(item.text, field.at(item).origin()); !taken) {
            return field.at(item).refuse(taken.error().message);
        }
    }
    return {};
}

/// However odd the name in a flag is, it is no mistake if the caller has such a variable.
Result<std::string> name_in(const Field& field, const std::string& text, Wildcards wildcards) {
    const bool exists = field.is_flag() && field.source.caller.variable(text) != nullptr;
    return exists ? text : checked_name(text, wildcards);
}

template <auto List, Wildcards Patterns> Result<> read_names(const Field& field) {
    return each_string(field, [&](const std::string& text, Origin origin) {
        return name_in(field, text, Patterns).map([&](std::string name) {
            (field.policy.*List).push_back({std::move(name), std::move(origin)});
        });
    });
}

template <PathClass Kind> Result<> read_paths(const Field& field) {
    const std::string& base = field.source.base;
    return each_string(field, [&](const std::string& text, Origin origin) {
        return checked_path(text, base).map([&](std::string path) {
            field.policy.paths.push_back({Kind, std::move(path), base, std::move(origin)});
        });
    });
}

Result<> read_addresses(const Field& field) {
    return each_string(field, [&](const std::string& text, Origin origin) {
        return parse_address(text, field.source.base, field.source.caller.home)
            .map([&](Address address) {
                address.origin = std::move(origin);
                field.policy.connect.push_back(std::move(address));
            });
    });
}

Result<> read_presets(const Field& field) {
    const std::vector<std::string> names = preset_names();
    return each_string(field, [&](const std::string& text, const Origin&) {
        return pick("preset", text, {names.begin(), names.end()}).map([&](std::size_t index) {
            field.policy.presets.push_back(names[index]);
        });
    });
}

Result<> read_settings(const Field& field) {
    if (field.node.type != Type::table) {
        return field.expected("a table: set = { NAME = \"value\" }");
    }
    for (const Node& entry : field.node.children) {
        const Field setting = field.at(entry);
        auto name = name_in(field, entry.key, Wildcards::no);
        if (!name) {
            return setting.refuse(name.error().message);
        }
        if (entry.type != Type::string) {
            return setting.expected(fmt::format("its value in quotes: {} = {}", *name,
                                                cited(entry.text.empty() ? "value" : entry.text)));
        }
        if (auto checked = check_value(entry.text); !checked) {
            return setting.refuse(checked.error().message);
        }
        field.policy.set.push_back({std::move(*name), entry.text, setting.origin()});
    }
    return {};
}

template <class T, class Value>
Result<> choose(const Field& field, Choice<T>& choice, const Result<Value>& value) {
    if (!value) {
        const std::string key = field.is_flag() ? "" : field.node.key + ": ";
        return field.refuse(key + value.error().message);
    }
    choice = {static_cast<T>(*value), field.origin()};
    return {};
}

// The words of each choice are in the order of its enumeration.
constexpr std::string_view home_words[] = {"private", "read-only", "empty"};
constexpr std::string_view project_words[] = {"write", "protect"};
constexpr std::string_view network_words[] = {"host", "private", "listed"};
constexpr std::string_view on_ledger_write_words[] = {"fail", "warn"};
constexpr std::string_view on_discarded_write_words[] = {"note", "fail"};

template <auto Member, const auto& Words> Result<> read_word(const Field& field) {
    return choose(field, field.policy.*Member,
                  pick("value", field.node.text, {std::begin(Words), std::end(Words)}));
}

template <auto Member> Result<> read_boolean(const Field& field) {
    if (field.node.type != Type::boolean) {
        return field.expected("true or false, without quotes.");
    }
    field.policy.*Member = {field.node.text == "true", field.origin()};
    return {};
}

Result<> read_timeout(const Field& field) {
    if (field.node.type != Type::string && field.node.type != Type::integer) {
        return field.expected("a duration in quotes: timeout = \"10m\"");
    }
    return choose(field, field.policy.timeout,
                  sys::parse_duration(without_stray_spaces(field.node.text)));
}

Result<> read_version(const Field& field) {
    if (field.node.type != Type::integer) {
        return field.expected("a whole number, without quotes: version = 1");
    }
    if (field.node.text != "1") {
        return field.refuse("this belljar reads only version = 1. A later one needs an upgrade.");
    }
    return {};
}

Result<> read_table(const Field& field, std::string_view table);

Result<> read_section(const Field& field) { return read_table(field, field.node.key); }

Result<> check_profiles(const Field& field) {
    constexpr std::string_view form = "a profile is made of tables such as [profile.NAME.env].";
    if (field.node.type != Type::table) {
        return field.refuse(form);
    }
    for (const Node& profile : field.node.children) {
        if (profile.type != Type::table) {
            return field.at(profile).refuse(form);
        }
        Policy unused;
        if (auto read = read_table({field.source, profile, unused, true}, ""); !read) {
            return read;
        }
    }
    return {};
}

enum class Scope { anywhere, outside_profiles, flag_only };

struct Key {
    std::string_view table; ///< Empty for the top level.
    std::string_view name;
    Result<> (*read)(const Field&);
    Scope scope = Scope::anywhere;
};

constexpr Key keys[] = {
    {"", "version", read_version, Scope::outside_profiles},
    {"", "strict", read_boolean<&Policy::strict>},
    {"", "presets", read_presets},
    {"", "env", read_section},
    {"", "paths", read_section},
    {"", "run", read_section},
    {"", "audit", read_section},
    {"", "profile", check_profiles, Scope::outside_profiles},
    {"env", "pass", read_names<&Policy::pass, Wildcards::yes>},
    {"env", "require", read_names<&Policy::require, Wildcards::no>},
    {"env", "set", read_settings},
    {"env", "unset", read_names<&Policy::unset, Wildcards::no>, Scope::flag_only},
    {"paths", "protect", read_paths<PathClass::protect>},
    {"paths", "read_only", read_paths<PathClass::read_only>},
    {"paths", "private", read_paths<PathClass::private_>},
    {"paths", "write", read_paths<PathClass::write>},
    {"paths", "outputs", read_paths<PathClass::output>},
    {"paths", "show", read_paths<PathClass::show>},
    {"paths", "hide", read_paths<PathClass::hide>},
    {"paths", "home", read_word<&Policy::home, home_words>},
    {"paths", "project", read_word<&Policy::project_access, project_words>},
    {"run", "network", read_word<&Policy::network, network_words>},
    {"run", "connect", read_addresses},
    {"run", "timeout", read_timeout},
    {"run", "on_ledger_write", read_word<&Policy::on_ledger_write, on_ledger_write_words>},
    {"run", "on_discarded_write", read_word<&Policy::on_discarded_write, on_discarded_write_words>},
    {"run", "per_test", read_boolean<&Policy::per_test>},
    {"run", "runner_hooks", read_boolean<&Policy::runner_hooks>},
    {"run", "pytest_plugin", read_boolean<&Policy::pytest_plugin>},
    {"run", "wrap_pytest", read_boolean<&Policy::wrap_pytest>},
    {"run", "retry_interrupted", read_boolean<&Policy::retry_interrupted>},
    {"audit", "ignore", read_names<&Policy::audit_ignore, Wildcards::yes>},
};

bool fits(const Key& key, const Field& field, std::string_view table) {
    return key.table == table && (key.scope == Scope::anywhere ||
                                  (key.scope == Scope::outside_profiles && !field.in_profile));
}

tl::unexpected<Error> unknown_key(const Field& field, std::string_view table) {
    const std::string& name = field.node.key;
    std::vector<std::string_view> choices;
    std::string advice;
    for (const Key& key : keys) {
        if (fits(key, field, table)) {
            choices.push_back(key.name);
        } else if (key.name == name && key.scope != Scope::flag_only) {
            advice = key.table.empty() ? "It belongs at the top, before the first [table]. "
                                       : fmt::format("It belongs under [{}]. ", key.table);
        }
    }
    if (table == "env" && std::ranges::none_of(name, [](char c) { return c >= 'a' && c <= 'z'; })) {
        advice = "To give a variable a value, write set = { NAME = \"value\" }. ";
    }
    return field.refuse(fmt::format("unknown key {}{}.\n{}{}", cited(name),
                                    table.empty() ? "" : fmt::format(" in [{}]", table), advice,
                                    suggest(name, choices)));
}

Result<> read_table(const Field& field, std::string_view table) {
    if (field.node.type != Type::table) {
        return field.refuse(fmt::format(
            "{0} is a table. Put [{0}] on a line of its own, and its keys below.", table));
    }
    for (const Node& entry : field.node.children) {
        const auto* key = std::ranges::find_if(keys, [&](const Key& candidate) {
            return candidate.name == entry.key && fits(candidate, field, table);
        });
        if (key == std::end(keys)) {
            return unknown_key(field.at(entry), table);
        }
        if (auto read = key->read(field.at(entry)); !read) {
            return read;
        }
    }
    return {};
}

/// The first key that the user's own list may not have, or null.
const Node* beyond_protect(const Node& top) {
    for (const Node& entry : top.children) {
        if (entry.key != "paths" && entry.key != "version") {
            return &entry;
        }
        const auto other = std::ranges::find_if(
            entry.children, [](const Node& child) { return child.key != "protect"; });
        if (other != entry.children.end()) {
            return &*other;
        }
    }
    return nullptr;
}

} // namespace

Result<> read_rules(const Source& source, const Node& table, Policy& policy) {
    return read_table({source, table, policy}, "");
}

Result<> read_key(const Source& source, std::string_view key, const Node& value, Policy& policy) {
    const auto* found = std::ranges::find(keys, key, &Key::name);
    return found->read({source, value, policy});
}

void apply_strict(Policy& policy) {
    const auto loosen = [&](auto& choice, auto value) {
        if (!policy.strict.value && choice.origin.layer == Layer::built_in) {
            choice = {value, policy.strict.origin};
        }
    };
    loosen(policy.project_access, Project::write);
    loosen(policy.home, Home::private_);
    loosen(policy.network, Network::host);
    loosen(policy.per_test, false);
}

Result<Policy> read_policy(const Source& source, std::string_view text) {
    Policy policy;
    return parse_document(text, source.name)
        .and_then([&](const Node& top) { return read_rules(source, top, policy); })
        .map([&] { return std::move(policy); });
}

Result<Policy> read_protect_list(const Source& source, std::string_view text) {
    Policy policy;
    const auto top = parse_document(text, source.name);
    if (const auto read = top ? read_rules(source, *top, policy) : failure(top); !read) {
        return failure(read);
    }
    if (const Node* other = beyond_protect(*top)) {
        return fail_at(
            source.name, other->line,
            fmt::format("this file holds only paths.protect. Move {} to a project's belljar.toml.",
                        cited(other->key)));
    }
    for (PathRule& rule : policy.paths) {
        if (std::string_view("/~${").find(rule.text.front()) == std::string_view::npos) {
            return fail(fmt::format(
                "{}: {} is relative, and this list is for every project. Start it with ~/ or /.",
                rule.origin.text, cited(rule.text)));
        }
        rule.personal = true;
    }
    return policy;
}

} // namespace belljar::policy
