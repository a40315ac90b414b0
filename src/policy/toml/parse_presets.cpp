// Usage: parse_presets OUTPUT PRESET...
// Writes the C++ source of parsed_presets().
#include "belljar/policy/document.hpp"
#include "belljar/sys/files.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <fstream>
#include <iostream>

namespace {

using namespace belljar;
using policy::Node;

/// Writes an array of the node's children, after the arrays that it refers to. Returns its name.
std::string write_children(const Node& node, std::ostream& out, int& arrays) {
    if (node.children.empty()) {
        return "{}";
    }
    std::string rows;
    for (const Node& child : node.children) {
        rows += fmt::format("    {{Node::Type({}), R\"({})\", R\"~({})~\", {}, {}}},\n",
                            static_cast<int>(child.type), child.key, child.text, child.line,
                            write_children(child, out, arrays));
    }
    std::string name = fmt::format("nodes_{}", ++arrays);
    out << "constexpr ConstantNode " << name << "[] = {\n" << rows << "};\n";
    return name;
}

} // namespace

int main(int argc, char** argv) {
    Node all;
    for (const char* path : std::span(argv + 2, argv + argc)) {
        const auto preset = sys::read_file(path).and_then(
            [&](const std::string& text) { return policy::parse_document(text, path); });
        if (!preset) {
            std::cerr << preset.error().message << '\n';
            return 1;
        }
        const std::string_view name = sys::base_name(path);
        all.children.emplace_back(*preset).key = name.substr(0, name.rfind('.'));
    }
    std::ofstream out(argv[1]);
    out << "#include \"belljar/policy/parsed_presets.hpp\"\nnamespace belljar::policy {\n";
    int arrays = 0;
    const std::string top = write_children(all, out, arrays);
    out << "std::span<const ConstantNode> parsed_presets() { return " << top << "; }\n}\n";
    return out.flush() ? 0 : 1;
}
