// The only file that sees toml++.
#include "belljar/policy/document.hpp"

#include "belljar/sys/text.hpp"

#include <algorithm>

// Some of toml++'s assertions fail on malformed input that it goes on to reject properly, and
// NDEBUG would turn them into assumptions for the optimiser.
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_HEADER_ONLY 1
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#include <toml++/toml.h>

namespace belljar::policy {
namespace {

Node convert(toml::node& source, std::string_view key) {
    Node node{.key = std::string(key), .line = source.source().begin.line};
    if (auto* table = source.as_table()) {
        node.type = Node::Type::table;
        node.children.reserve(table->size());
        for (auto&& [name, value] : *table) {
            node.children.push_back(convert(value, name.str()));
        }
        std::stable_sort(node.children.begin(), node.children.end(),
                         [](const Node& a, const Node& b) { return a.line < b.line; });
    } else if (auto* list = source.as_array()) {
        node.type = Node::Type::list;
        node.children.reserve(list->size());
        for (auto& value : *list) {
            node.children.push_back(convert(value, ""));
        }
    } else if (auto* string = source.as_string()) {
        node.type = Node::Type::string;
        node.text = std::move(string->get());
    } else if (const auto* integer = source.as_integer()) {
        node.type = Node::Type::integer;
        node.text = std::to_string(integer->get());
    } else if (const auto* boolean = source.as_boolean()) {
        node.type = Node::Type::boolean;
        node.text = boolean->get() ? "true" : "false";
    }
    return node;
}

std::string_view advice_on(std::string_view complaint) {
    constexpr std::pair<std::string_view, std::string_view> advice[] = {
        {"redefine", "Give each key and each [table] once, and merge the two."},
        {"escape", "Paths are written with /. To keep a backslash, use 'single quotes'."},
        {"string", "Is a closing quote missing?"},
        {"inline table", "A { table } stays on one line and has no comma after its last entry."},
        {"parsing array", "A list looks like [\"a\", \"b\"]. Is a comma or a bracket missing?"},
        {"table header", "A table starts with its name in brackets, as in [paths]."},
    };
    for (const auto& [sign, fix] : advice) {
        if (complaint.find(sign) != std::string_view::npos) {
            return fix;
        }
    }
    return "A line looks like key = \"text\" or key = [\"a\", \"b\"], and a comment starts with #.";
}

} // namespace

tl::unexpected<Error> fail_at(std::string_view file, std::size_t line, std::string_view message) {
    return fail(sys::cat(file, ':', line, ": ", message));
}

Result<Node> parse_document(std::string_view text, std::string_view file) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    while (text.starts_with(byte_order_mark)) {
        text.remove_prefix(byte_order_mark.size());
    }
    if (auto screened = screen_text(text, file); !screened) {
        return failure(screened);
    }
    toml::parse_result parsed = toml::parse(text);
    if (!parsed) {
        const std::string_view complaint = parsed.error().description();
        return fail_at(file, parsed.error().source().begin.line,
                       sys::cat("not valid TOML. ", complaint, '\n', advice_on(complaint)));
    }
    return convert(parsed.table(), "");
}

} // namespace belljar::policy
