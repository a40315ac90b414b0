#pragma once

#include "belljar/audit/new_files.hpp"

// From the scratch files of two runs to the `write` globs that let a third make its own.
namespace belljar::audit {

struct ScratchGlob {
    std::string directory; ///< Absolute, and taken as it is.
    std::string name;      ///< A glob.
    std::optional<std::string> test;
};

/// A glob for two names that one line of code made: "tmp*.json", "out-*". It leaves out letters
/// and digits that they may share by chance.
std::string common_glob(std::string_view one, std::string_view other);

/// A name that both runs made stands for itself, but for its numbers if that `is_safe`: a process
/// id in a pid namespace, or the date, is the same twice and differs in CI. The others are paired
/// in the order in which each test made them in each directory. No glob in the result covers
/// another.
std::vector<ScratchGlob> scratch_globs(const std::vector<NewFile>& first,
                                       const std::vector<NewFile>& second,
                                       const std::function<bool(const ScratchGlob&)>& is_safe);

/// One of `names` that `glob` would let a test write, or whose journal or lock it would.
std::optional<std::string> endangered(const std::string& glob,
                                      const std::vector<std::string>& names);

} // namespace belljar::audit
