#pragma once

#include "belljar/sys/result.hpp"

#include <cstdint>
#include <functional>
#include <vector>

namespace belljar::cli {

/// One option. Parsing, --help and the shell completions are all made from these.
struct Option {
    std::string_view name;  ///< "--policy", or "-j,--jobs".
    std::string_view value; ///< "FILE", "PATH", "N", "host|private", ...; empty for a switch.
    std::string_view help;
    /// Called once for each use, in order; with "" for a switch. The parser puts the option's name
    /// before an error. A `value` that lists choices has been checked already.
    std::function<Result<>(const std::string&)> take;
    /// Words to complete the value with, if `value` does not say.
    std::function<std::vector<std::string>()> suggest = nullptr;
};

using Taker = decltype(Option::take);

Taker turn_on(bool& target);

/// Stores the value in a string or an optional one.
template <class Target> Taker store(Target& target) {
    return [&target](const std::string& value) -> Result<> {
        target = value;
        return {};
    };
}

Taker collect(std::vector<std::string>& target);

/// A whole number from `least` to `most`.
Taker number(std::uint64_t least, std::uint64_t most, std::function<void(std::uint64_t)> use);

} // namespace belljar::cli
