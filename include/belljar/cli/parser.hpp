#pragma once

#include "belljar/cli/option.hpp"

namespace belljar::cli {

/// A command line, divided where belljar's options end.
struct Words {
    struct Use {
        const Option* option = nullptr; ///< Null if there is none of that name.
        std::vector<std::string> words;
    };

    std::vector<Use> options;
    bool separator = false; ///< "--" came after them.
    std::vector<std::string> command;
};

Words divide(const std::vector<std::string>& words, const std::vector<Option>& options);

/// Hands each use to its option. All that can be are taken, even if one is wrong.
Result<> parse(const Words& words, const std::vector<Option>& options);

/// The "Options:" part of --help.
std::string describe_options(const std::vector<Option>& options);

} // namespace belljar::cli
