// The keys of the policy format, and what each one takes.
#include "belljar/policy/rules.hpp"

#include "belljar/policy/document.hpp"
#include "belljar/policy/entries.hpp"
#include "belljar/policy/presets.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>
#include <span>

namespace belljar::policy {
namespace {

using Type = Node::Type;

/// One key's value on its way into the rules.
struct Field {
    const Source& source;
    const Node& node;
    Rules& rules;
    std::vector<Profile>* profiles; ///< Null inside a profile.

    Field at(const Node& other) const { return {source, other, rules, profiles}; }
    Origin origin() const { return {source.layer, fmt::format("{}:{}", source.name, node.line)}; }
    auto refuse(std::string_view message) const { return fail_at(source.name, node.line, message); }
    auto expected(std::string_view what) const {
        return refuse(fmt::format("{} takes {}", node.key, what));
    }
};

/// Gives `take` each string of a list. A lone string is a list of one.
template <class Take> Result<> each_string(const Field& field, const Take& take) {
    const bool list = field.node.type == Type::list;
    for (const Node& item : list ? std::span(field.node.children) : std::span(&field.node, 1)) {
        if (item.type != Type::string) {
            return field.at(item).refuse(
                fmt::format("{} takes a list of quoted texts: {} = [\"a\", \"b\"]", field.node.key,
                            field.node.key));
        }
        if (Result<> taken = take(item.text, field.at(item).origin()); !taken) {
            return field.at(item).refuse(taken.error().message);
        }
    }
    return {};
}

template <auto List, Wildcards Patterns> Result<> read_names(const Field& field) {
    return each_string(field, [&](const std::string& text, Origin origin) {
        return checked_name(text, Patterns).map([&](std::string name) {
            (field.rules.policy.*List).push_back({std::move(name), std::move(origin)});
        });
    });
}

template <PathClass Kind> Result<> read_paths(const Field& field) {
    const std::string& base = field.source.base;
    return each_string(field, [&](const std::string& text, Origin origin) {
        return checked_path(text, base).map([&](std::string path) {
            field.rules.policy.paths.push_back({Kind, std::move(path), base, std::move(origin)});
        });
    });
}

Result<> read_presets(const Field& field) {
    field.rules.names_presets = true;
    return each_string(field, [&](const std::string& text, const Origin&) {
        return add_preset_name(field.rules.policy.presets, text);
    });
}

Result<> read_settings(const Field& field) {
    if (field.node.type != Type::table) {
        return field.expected("a table: set = { NAME = \"value\" }");
    }
    for (const Node& entry : field.node.children) {
        const Field setting = field.at(entry);
        auto name = checked_name(entry.key, Wildcards::no);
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
        field.rules.policy.set.push_back({std::move(*name), entry.text, setting.origin()});
    }
    return {};
}

template <class T, class Value>
Result<> choose(const Field& field, Choice<T>& choice, const Result<Value>& value) {
    if (!value) {
        return field.refuse(fmt::format("{}: {}", field.node.key, value.error().message));
    }
    choice = {static_cast<T>(*value), field.origin()};
    return {};
}

// The words of each choice are in the order of its enumeration.
Result<> read_home(const Field& field) {
    return choose(field, field.rules.policy.home,
                  pick("value", field.node.text, {"private", "read-only", "empty"}));
}

Result<> read_on_ledger_write(const Field& field) {
    return choose(field, field.rules.policy.on_ledger_write,
                  pick("value", field.node.text, {"fail", "warn"}));
}

Result<> read_network(const Field& field) {
    return choose(field, field.rules.policy.network, parse_network(field.node.text));
}

Result<> read_timeout(const Field& field) {
    if (field.node.type != Type::string && field.node.type != Type::integer) {
        return field.expected("a duration in quotes: timeout = \"10m\"");
    }
    return choose(field, field.rules.policy.timeout,
                  sys::parse_duration(without_stray_spaces(field.node.text)));
}

Result<> read_pytest_plugin(const Field& field) {
    if (field.node.type != Type::boolean) {
        return field.expected("true or false, without quotes.");
    }
    field.rules.policy.pytest_plugin = {field.node.text == "true", field.origin()};
    return {};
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

Result<> read_profiles(const Field& field) {
    constexpr std::string_view form = "a profile is made of tables such as [profile.NAME.env].";
    if (field.node.type != Type::table) {
        return field.refuse(form);
    }
    for (const Node& entry : field.node.children) {
        if (entry.type != Type::table) {
            return field.at(entry).refuse(form);
        }
        Profile profile{.name = std::string(without_stray_spaces(entry.key))};
        if (auto read = read_table({field.source, entry, profile.rules, nullptr}, ""); !read) {
            return read;
        }
        field.profiles->push_back(std::move(profile));
    }
    return {};
}

struct Key {
    std::string_view table; ///< Empty for the top level.
    std::string_view name;
    Result<> (*read)(const Field&);
    bool in_profiles = true;
};

constexpr Key keys[] = {
    {"", "version", read_version, false},
    {"", "presets", read_presets},
    {"", "env", read_section},
    {"", "paths", read_section},
    {"", "run", read_section},
    {"", "audit", read_section},
    {"", "profile", read_profiles, false},
    {"env", "pass", read_names<&Policy::pass, Wildcards::yes>},
    {"env", "require", read_names<&Policy::require, Wildcards::no>},
    {"env", "set", read_settings},
    {"paths", "protect", read_paths<PathClass::protect>},
    {"paths", "read_only", read_paths<PathClass::read_only>},
    {"paths", "private", read_paths<PathClass::private_>},
    {"paths", "write", read_paths<PathClass::write>},
    {"paths", "home", read_home},
    {"run", "network", read_network},
    {"run", "timeout", read_timeout},
    {"run", "on_ledger_write", read_on_ledger_write},
    {"run", "pytest_plugin", read_pytest_plugin},
    {"audit", "ignore", read_names<&Policy::audit_ignore, Wildcards::yes>},
};

bool fits(const Key& key, const Field& field, std::string_view table) {
    return key.table == table && (key.in_profiles || field.profiles != nullptr);
}

tl::unexpected<Error> unknown_key(const Field& field, std::string_view table) {
    const std::string& name = field.node.key;
    std::vector<std::string_view> choices;
    std::string advice;
    for (const Key& key : keys) {
        if (fits(key, field, table)) {
            choices.push_back(key.name);
        } else if (key.name == name) {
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
            "{} is a table. Put [{}] on a line of its own, and its keys below.", table, table));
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

Result<PolicyText> read_document(const Source& source, const Node& top) {
    PolicyText text;
    if (auto read = read_table({source, top, text.rules, &text.profiles}, ""); !read) {
        return failure(read);
    }
    return text;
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

template <class T> void extend(std::vector<T>& list, std::vector<T>& more) {
    list.insert(list.end(), std::make_move_iterator(more.begin()),
                std::make_move_iterator(more.end()));
}

template <class T> void overrule(Choice<T>& choice, Choice<T>& stronger) {
    if (stronger.origin.layer != Layer::built_in) {
        choice = std::move(stronger);
    }
}

} // namespace

Result<PolicyText> read_policy(const Source& source) {
    const auto top = parse_document(source.text, source.name);
    return top ? read_document(source, *top) : failure(top);
}

Result<Policy> read_protect_list(const Source& source) {
    const auto top = parse_document(source.text, source.name);
    auto text = top ? read_document(source, *top) : failure(top);
    if (!text) {
        return failure(text);
    }
    if (const Node* other = beyond_protect(*top)) {
        return fail_at(
            source.name, other->line,
            fmt::format("this file holds only paths.protect. Move {} to a project's belljar.toml.",
                        cited(other->key)));
    }
    for (const PathRule& rule : text->rules.policy.paths) {
        if (std::string_view("/~${").find(rule.text.front()) == std::string_view::npos) {
            return fail(fmt::format(
                "{}: {} is relative, and this list is for every project. Start it with ~/ or /.",
                rule.origin.text, cited(rule.text)));
        }
    }
    return std::move(text->rules.policy);
}

Result<Network> parse_network(std::string_view word) {
    return pick("value", word, {"host", "private"}).map([](std::size_t index) {
        return static_cast<Network>(index);
    });
}

void merge(Policy& policy, Policy stronger) {
    extend(policy.presets, stronger.presets);
    extend(policy.pass, stronger.pass);
    extend(policy.require, stronger.require);
    extend(policy.set, stronger.set);
    extend(policy.unset, stronger.unset);
    extend(policy.paths, stronger.paths);
    extend(policy.audit_ignore, stronger.audit_ignore);
    overrule(policy.home, stronger.home);
    overrule(policy.network, stronger.network);
    overrule(policy.timeout, stronger.timeout);
    overrule(policy.on_ledger_write, stronger.on_ledger_write);
    overrule(policy.pytest_plugin, stronger.pytest_plugin);
}

} // namespace belljar::policy
