#include "belljar/each/junit.hpp"

#include "belljar/each/capture.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::each {
namespace {

/// `text` has no control characters or stray bytes. XML forbids two more characters.
std::string escaped(std::string_view text) {
    constexpr std::array<std::pair<std::string_view, std::string_view>, 6> spellings{{
        {"&", "&amp;"},
        {"<", "&lt;"},
        {">", "&gt;"},
        {"\"", "&quot;"},
        {"\xef\xbf\xbe", "\\xef\\xbf\\xbe"},
        {"\xef\xbf\xbf", "\\xef\\xbf\\xbf"},
    }};
    std::string result;
    while (!text.empty()) {
        const auto* const special = std::ranges::find_if(
            spellings, [&](const auto& entry) { return text.starts_with(entry.first); });
        result += special == spellings.end() ? text.substr(0, 1) : special->second;
        text.remove_prefix(special == spellings.end() ? 1 : special->first.size());
    }
    return result;
}

std::string attribute(std::string_view name, std::string_view value) {
    return fmt::format(" {}=\"{}\"", name, escaped(sys::printable(value)));
}

std::string test_case(const Job& job, const Finished& finished) {
    const std::string start = fmt::format("    <testcase{}{}{}", attribute("classname", job.group),
                                          attribute("name", job.name),
                                          attribute("time", format_seconds(finished.seconds)));
    if (finished.verdict == Verdict::passed) {
        return start + "/>\n";
    }
    const std::string message = attribute("message", finished.reason);
    if (!is_failure(finished.verdict)) {
        return fmt::format("{}><skipped{}/></testcase>\n", start, message);
    }
    const char* element = finished.verdict == Verdict::error ? "error" : "failure";
    return fmt::format("{}><{}{}{}>{}</{}></testcase>\n", start, element,
                       attribute("type", name_of(finished.verdict)), message,
                       escaped(printable_lines(finished.output)), element);
}

std::string totals(const std::vector<Finished>& results) {
    double seconds = 0;
    for (const Finished& finished : results) {
        seconds += finished.seconds;
    }
    const std::size_t errors = count(results, Verdict::error);
    const std::size_t skipped =
        count(results, Verdict::skipped) + count(results, Verdict::cancelled);
    const std::size_t failures =
        results.size() - count(results, Verdict::passed) - errors - skipped;
    return fmt::format(
        " name=\"belljar\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{}\"",
        results.size(), failures, errors, skipped, format_seconds(seconds));
}

} // namespace

std::string to_junit(const std::vector<Job>& jobs, const std::vector<Finished>& results) {
    const std::string counts = totals(results);
    std::string xml =
        fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites{}>\n  <testsuite{}>\n",
                    counts, counts);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        xml += test_case(jobs[i], results[i]);
    }
    xml += "  </testsuite>\n</testsuites>\n";
    return xml;
}

} // namespace belljar::each
