#pragma once

#include "belljar/host/caller.hpp"
#include "belljar/policy/folders.hpp"

#include <span>

// A preset is a file of policies/, in the policy format. Its first table is [preset],
// whose keys are all lists unless noted:
//
//     detect        it applies where a folder of the project has one of these files; a name may
//                   start with *
//     programs      it applies where the command is one of these
//     always        true: it applies to every project
//     installed     the same, if one of these paths exists
//     build_marks   a folder that has one of these files is an output,
//     source_marks  unless it also has one of these
//     write_if_present  as paths.write, but a missing path is not made
//     declare       JSON files, in which the lists named "outputs" are outputs
//     settings      the tool's own files; see tool_settings.hpp
//     places        a table of NAME = default, in order. ${NAME} at the start of a path or a value
//                   is the caller's variable if the preset passes or sets it, else that setting,
//                   else the default. A rule whose place is empty is left out.
//     set_unless    a table: that variable of env.set is left out if one of these paths exists
//     prefixes      a table: words that go before whatever else the variable holds
//     files         tables, each a ToolFile: `at` is its path, by default `from`, the original.
//                   Its text is `text`, or else the settings of the original that `keep` lists.
//
// `hide` keeps a tool's own state off the list of discarded writes. In HOME it counts only if that
// is empty, since it would otherwise slow every lookup. A relative path in a preset's `outputs`
// starts at each folder where it was detected. {config} and {data} are the caller's XDG
// directories, and {run} is the private XDG_RUNTIME_DIR.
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
