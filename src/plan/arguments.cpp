#include "belljar/plan/arguments.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::plan {
namespace {

using host::FileType;

/// Advice for an argument, such as --junitxml=/tmp/r.xml, that would not mean what it does outside.
std::optional<std::string> lost_argument(std::string_view word, const Plan& plan,
                                         const Inputs& in) {
    const bool is_option = word.starts_with('-');
    if (is_option) {
        word.remove_prefix(word.starts_with("--") ? word.find('=') + 1
                                                  : std::min<size_t>(2, word.size()));
    }
    if (const std::size_t colon = word.find(":/");
        colon != word.npos && word.find("://") != colon) {
        word.remove_prefix(colon + 1);
    }
    if (!(word.starts_with('/') || word.starts_with("../")) || word.find('\n') != word.npos) {
        return std::nullopt;
    }
    const host::Resolved file = in.disk.resolve(sys::join_path(in.caller.directory, word));
    const Area& area = plan.areas.at(file.path);
    const bool missing = file.type == FileType::missing;
    // A plain argument that exists and can be seen is more likely to be read than written.
    const bool hidden = area.access == Access::empty && area.file.path != file.path;
    const bool discards = area.access == Access::discard || area.guard == Guard::throwaway ||
                          (area.guard == Guard::new_files && !missing);
    if (!hidden && !(discards && (missing || is_option))) {
        return std::nullopt;
    }
    const std::string_view keep =
        !missing || looks_like_file(file.path) ? file.path : sys::parent_path(file.path);
    return fmt::format("{}{}; to keep it, add --write {}", file.path,
                       hidden && !missing
                           ? " is hidden from this run"
                           : " is private to this run, so what is written there is discarded",
                       sys::shell_quote(keep));
}

} // namespace

void hint_at_lost_arguments(Plan& plan, const Inputs& in) {
    for (std::size_t i = 1; i < in.command.size() && !in.options.throwaway; ++i) {
        if (auto hint = lost_argument(in.command[i], plan, in)) {
            plan.note(Severity::hint, std::move(*hint));
            return;
        }
    }
}

} // namespace belljar::plan
