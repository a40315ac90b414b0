#include "belljar/policy/tool_settings.hpp"

#include "belljar/policy/document.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <fnmatch.h>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>
#include <sys/stat.h>

#include <algorithm>
#include <sstream>

namespace belljar::policy {
namespace {

using Patterns = std::vector<std::string>;

std::string text_of_settings(const std::string& file) {
    struct stat status {};
    const bool regular = ::stat(file.c_str(), &status) == 0 && S_ISREG(status.st_mode);
    return regular ? sys::read_file(file, max_policy_bytes).value_or("") : "";
}

std::string_view name_in_line(std::string_view line) {
    const std::size_t equals = line.find('=');
    return equals == sys::npos ? "" : sys::trim(line.substr(0, equals));
}

bool is_kept(const std::string& name, const Patterns& kept) {
    return std::ranges::any_of(kept, [&](const std::string& pattern) {
        return ::fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
    });
}

void prune(pugi::xml_node element, const std::string& prefix, const Patterns& kept) {
    for (pugi::xml_node next = element.first_child(); next;) {
        const pugi::xml_node child = std::exchange(next, next.next_sibling());
        if (const std::string name = prefix + child.name(); !is_kept(name, kept)) {
            prune(child, name + '.', kept);
            if (!child.first_child()) {
                element.remove_child(child);
            }
        }
    }
}

/// TOML reads JSON's strings.
std::string in_quotes(const std::string& text) { return nlohmann::json(text).dump(); }

/// The value as inline TOML, or empty if nothing of it is kept.
std::string kept_toml(const Node& node, const std::string& name, const Patterns& kept) {
    const bool whole = is_kept(name, kept);
    const bool table = node.type == Node::Type::table;
    if (!table && node.type != Node::Type::list) {
        const std::string text = node.type == Node::Type::string ? in_quotes(node.text) : node.text;
        return whole ? text : "";
    }
    std::vector<std::string> entries;
    for (const Node& child : node.children) {
        const std::string value = kept_toml(child, whole ? name : name + '.' + child.key, kept);
        if (!value.empty()) {
            entries.push_back(table ? in_quotes(child.key) + " = " + value : value);
        }
    }
    const std::string inside = sys::join(entries, ", ");
    if (!whole && inside.empty()) {
        return "";
    }
    return table ? '{' + inside + '}' : '[' + inside + ']';
}

std::string without_logins(std::string text) {
    for (auto at = text.find("://"); at != sys::npos; at = text.find("://", at)) {
        at += 3;
        const std::size_t login = text.rfind('@', text.find_first_of("/\"< \n", at) - 1);
        if (login != sys::npos && login >= at) {
            text.erase(at, login + 1 - at);
        }
    }
    return text;
}

/// "{root}/dist/**" becomes "**/dist". Empty for an exclusion, and for what has no name of its own.
std::string pattern_for_output(std::string_view declared) {
    std::string pattern;
    for (std::string_view name; !(name = sys::next_component(declared)).empty();) {
        const bool is_literal =
            name.find_first_not_of("*.") != sys::npos && name.find_first_of("{$") == sys::npos;
        if (name.starts_with('!')) {
            return "";
        }
        if (is_literal) {
            pattern.append("/").append(name);
        } else if (!pattern.empty()) {
            // What follows a wildcard narrows the pattern, as in "src/**/*.js".
            if (declared.empty() || !name.starts_with('*')) {
                break;
            }
            pattern.append("/").append(name);
        }
    }
    return pattern.empty() ? "" : "**" + pattern;
}

} // namespace

std::string setting_in(const std::string& file, const std::string& name) {
    const std::string text = text_of_settings(file);
    if (file.ends_with(".xml")) {
        pugi::xml_document document;
        document.load_buffer(text.data(), text.size());
        return std::string(sys::trim(document.document_element().child_value(name.c_str())));
    }
    std::string_view value;
    for (const std::string_view line : sys::split(text, '\n')) {
        if (name_in_line(line) == name) {
            value = sys::trim(line.substr(line.find('=') + 1));
        }
    }
    const bool quoted = value.size() > 1 && value.starts_with('"');
    return std::string(quoted ? value.substr(1, value.size() - 2) : value);
}

std::optional<std::string> excerpt_of(const std::string& file, const Patterns& kept) {
    const std::string text = text_of_settings(file);
    if (text.empty()) {
        return std::nullopt;
    }
    std::ostringstream out;
    if (file.ends_with(".xml")) {
        pugi::xml_document document;
        if (!document.load_buffer(text.data(), text.size())) {
            return std::nullopt;
        }
        prune(document.document_element(), "", kept);
        document.save(out);
    } else if (!file.ends_with(".properties")) {
        const Node top = parse_document(text, file).value_or(Node{});
        for (const Node& entry : top.children) {
            if (const std::string value = kept_toml(entry, entry.key, kept); !value.empty()) {
                out << in_quotes(entry.key) << " = " << value << '\n';
            }
        }
    } else {
        for (const std::string_view line : sys::split(text, '\n')) {
            if (is_kept(std::string(name_in_line(line)), kept)) {
                out << line << '\n';
            }
        }
    }
    return without_logins(out.str());
}

std::vector<std::string> outputs_declared_in(const std::string& file) {
    using Json = nlohmann::json;
    std::vector<std::string> patterns;
    bool in_outputs = false;
    const auto visit = [&](int, Json::parse_event_t event, const Json& value) {
        if (event == Json::parse_event_t::key) {
            in_outputs = value == "outputs";
        } else if (event == Json::parse_event_t::array_end) {
            in_outputs = false;
        } else if (in_outputs && value.is_string()) {
            patterns.push_back(pattern_for_output(value.get<std::string>()));
        }
        return true;
    };
    std::ignore = Json::parse(text_of_settings(file), visit, false, true);
    std::erase(patterns, "");
    return patterns;
}

} // namespace belljar::policy
