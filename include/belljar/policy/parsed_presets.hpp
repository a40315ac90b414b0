#pragma once

#include "belljar/policy/document.hpp"

// The build parses policies/, since toml++ would take longer over them than a whole start-up.
namespace belljar::policy {

/// A Node that needs no memory of its own.
struct ConstantNode {
    Node::Type type;
    std::string_view key;
    std::string_view text;
    std::uint32_t line;
    std::span<const ConstantNode> children;
};

/// The top table of each preset, with the preset's name as its key, sorted by that.
std::span<const ConstantNode> parsed_presets();

} // namespace belljar::policy
