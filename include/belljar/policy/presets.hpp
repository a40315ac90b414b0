#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/policy/folders.hpp"

#include <span>

// A preset is a file of policies/, in the policy format. Its first table is [preset],
// whose keys are all lists unless noted:
//
//     detect            it applies where a folder of the project has one of these files
//     programs          it applies where the command is one of these
//     always            true: it applies to every project
//     write_if_present  as paths.write, but a missing path is not made
//     build_marks       a folder that has one of these files is an output,
//     source_marks      unless it also has one of these
//     settings          the tool's own files of NAME = VALUE lines
//     caches            a table: the directory that such a setting or a passed variable of that
//                       name holds is writable, or the given path in it is
//     variables         a table: the variable of env.set that takes such a setting's value, where
//                       their names differ
//     set_unless        env.set is left out if one of these caches has a value, or paths exists
//     tmp_cache         a name: that name in TMPDIR, followed by the uid in base 36, is a link
//                       to a lasting cache
//     jobserver         true: the FIFO that MAKEFLAGS names is writable
//
// A relative path in a preset's `outputs` starts at each folder where it was detected. In
// `settings` and `env.set`, {config} is the caller's XDG_CONFIG_HOME, else ~/.config.
namespace belljar::policy {

/// Every preset that is built in.
std::vector<std::string> preset_names();

/// What presets are detected from.
struct Surroundings {
    const host::Caller& caller;
    std::span<const Folder> folders;
    std::string_view program; ///< The command's first word, if there is one.
};

enum class Detect {
    nothing,  ///< The policy says `presets = []`.
    defaults, ///< It names its presets, so only those that always apply are added.
    all,
};

/// Adds the rules of the detected presets and of those in `policy.presets`, and lists each there
/// once. The policy has its project.
Result<> add_presets(const Surroundings& around, Detect detect, Policy& policy);

} // namespace belljar::policy
