#include "belljar/report/github.hpp"

#include "belljar/sys/escape.hpp"
#include "belljar/sys/path.hpp"
#include "belljar/sys/text.hpp"

#include <array>

namespace belljar::report {
namespace {

constexpr std::size_t most_details = 20;
/// GitHub drops a summary of more than 1 MiB.
constexpr std::size_t longest_summary = 256 << 10;
constexpr std::size_t longest_summary_line = 1000;

std::string_view level_of(const Finding& finding) {
    constexpr std::array names{"notice", "warning", "error"};
    return names.at(static_cast<std::size_t>(finding.level));
}

/// From the top of the repository, as GitHub names files. Empty for one outside it.
std::string file_in_checkout(const Finding& finding, const policy::Policy& policy) {
    const std::string path = sys::normal_path(sys::join_path(policy.project, finding.file));
    const std::string_view name =
        sys::short_path(path, policy.git_top.empty() ? policy.project : policy.git_top);
    return finding.file.empty() || name.starts_with('/') ? "" : std::string(name);
}

/// Each is one line, whatever bytes it held.
std::vector<std::string> printable_details(const Finding& finding) {
    std::vector<std::string> lines;
    for (const std::string& detail : finding.details) {
        if (lines.size() == most_details) {
            lines.push_back(fmt::format("and {} more", finding.details.size() - most_details));
            break;
        }
        lines.push_back(sys::printable(detail));
    }
    return lines;
}

std::string percent_encoded(std::string_view text, std::string_view special) {
    std::string encoded;
    for (const char byte : text) {
        encoded += special.find(byte) == sys::npos ? std::string(1, byte)
                                                   : fmt::format("%{:02X}", static_cast<int>(byte));
    }
    return encoded;
}

std::string workflow_property(std::string_view text) {
    return percent_encoded(sys::printable(text), "%:,");
}

} // namespace

std::string workflow_commands(const std::vector<Finding>& findings, const policy::Policy& policy) {
    // A command counts only at the start of a line, and the tests may not have ended theirs.
    std::string text = findings.empty() ? "" : "\n";
    for (const Finding& finding : findings) {
        std::string place;
        if (const std::string file = file_in_checkout(finding, policy); !file.empty()) {
            place = fmt::format("file={},", workflow_property(file));
            place += finding.line == 0 ? "" : fmt::format("line={},", finding.line);
        }
        text += fmt::format("::{} {}title={}::{}\n", level_of(finding), place,
                            workflow_property(finding.title),
                            percent_encoded(sys::join(printable_details(finding), "\n"), "%\n"));
    }
    return text;
}

std::string step_summary(const std::vector<Finding>& findings, const policy::Policy& policy,
                         std::string_view verb, int exit_code) {
    std::string text = fmt::format("### belljar {}: {}, exit status {}\n\n", verb,
                                   sys::counted(findings.size(), "finding"), exit_code);
    // Nothing in an indented code block is markup, and only a line that is not indented ends it.
    const auto add_line = [&](std::string_view line) {
        text += fmt::format("    {}\n", sys::printable(line.substr(0, longest_summary_line)));
    };
    for (const Finding& finding : findings) {
        if (text.size() > longest_summary) {
            return text + "\nThe rest are in the job's log.\n\n";
        }
        const std::string file = file_in_checkout(finding, policy);
        const std::string line = finding.line == 0 ? "" : fmt::format(":{}", finding.line);
        add_line(fmt::format("{}: {}{}", level_of(finding), finding.title,
                             file.empty() ? "" : fmt::format("  ({}{})", file, line)));
        for (const std::string& detail : printable_details(finding)) {
            add_line("  " + detail);
        }
    }
    return text + '\n';
}

} // namespace belljar::report
