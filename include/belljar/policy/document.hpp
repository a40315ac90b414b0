#pragma once

#include "belljar/sys/result.hpp"

#include <cstdint>
#include <span>
#include <vector>

namespace belljar::policy {

inline constexpr std::size_t max_policy_bytes = std::size_t{4} << 20;
/// For brackets within brackets, and for the parts of one dotted key.
inline constexpr std::size_t max_nesting = 16;
/// For the dots in all of a file's keys. toml++ takes quadratic time over them.
inline constexpr std::size_t max_dotted_keys = 50000;

/// A TOML value, with no more detail than a policy needs.
struct Node {
    enum class Type { table, list, string, integer, boolean, other };

    Type type = Type::other;
    std::string key;  ///< Its name in the table that holds it.
    std::string text; ///< A string, or the spelling of an integer or a boolean.
    std::uint32_t line = 0;
    std::vector<Node> children; ///< In the order of the file.

    /// The entry of a table that has this key, or null.
    const Node* find(std::string_view name) const;
    /// The items of a list. Any other value is a list of one.
    std::span<const Node> items() const {
        return type == Type::list ? children : std::span(this, 1);
    }
};

/// "FILE:LINE: MESSAGE".
tl::unexpected<Error> fail_at(std::string_view file, std::size_t line, std::string_view message);

/// Refuses text that is not UTF-8 with LF or CRLF line ends.
Result<> check_encoding(std::string_view text, std::string_view file);

/// The top table of any bytes at all, or what is wrong with them. `file` is for messages.
Result<Node> parse_document(std::string_view text, std::string_view file);

} // namespace belljar::policy
