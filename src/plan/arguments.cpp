#include "belljar/plan/stages.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

namespace belljar::plan {
namespace {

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
    const Verdict verdict = plan.table.decide(file);
    const Row& row = row_of(verdict);
    // A plain argument that exists and can be seen is more likely to be read than written.
    const bool hidden = row.kind == Kind::empty && row.file.path != file.path;
    if (!hidden && !(row.kind == Kind::private_ && (!file.exists() || is_option))) {
        return std::nullopt;
    }
    const std::string quoted = sys::shell_quote(file.path);
    if (hidden && file.exists()) {
        return fmt::format("{} is hidden from this run; to let it be read, add --show {}",
                           file.path, quoted);
    }
    return fmt::format("{} is private to this run, so what is written there is discarded{}",
                       file.path, file.exists() ? "" : "; to keep it, add --write " + quoted);
}

} // namespace

void hint_at_lost_arguments(Plan& plan, const Inputs& in) {
    for (std::size_t i = 1; i < in.command.size() && !in.options.shadow_project; ++i) {
        if (auto hint = lost_argument(in.command[i], plan, in)) {
            plan.note(Severity::hint, std::move(*hint));
            return;
        }
    }
}

} // namespace belljar::plan
