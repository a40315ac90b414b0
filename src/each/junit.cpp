#include "belljar/each/junit.hpp"

#include "belljar/each/capture.hpp"
#include "belljar/report/findings.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/text.hpp"

#include <pugixml.hpp>

#include <sstream>

namespace belljar::each {
namespace {

/// `text` has no control characters or stray bytes. XML forbids two more characters.
std::string for_xml(std::string text) {
    for (const char last : {'\xbe', '\xbf'}) {
        const std::string forbidden{'\xef', '\xbf', last};
        const std::string spelled = fmt::format("\\xef\\xbf\\x{:02x}", last & 0xff);
        for (std::size_t at = 0; (at = text.find(forbidden, at)) != std::string::npos;) {
            text.replace(at, forbidden.size(), spelled);
        }
    }
    return text;
}

void set(pugi::xml_node node, const char* name, std::string_view value) {
    node.append_attribute(name) = for_xml(sys::printable(value)).c_str();
}

void add_test_case(pugi::xml_node suite, const Job& job, const Finished& finished) {
    pugi::xml_node test = suite.append_child("testcase");
    set(test, "classname", job.group);
    set(test, "name", job.name);
    if (!job.file.empty()) {
        set(test, "file", job.file);
    }
    set(test, "time", format_seconds(finished.seconds));
    if (is_failure(finished.status)) {
        pugi::xml_node failure =
            test.append_child(finished.status == TestStatus::error ? "error" : "failure");
        set(failure, "type", name_of(finished.status));
        set(failure, "message", finished.reason);
        failure.text() = for_xml(printable_lines(finished.output)).c_str();
    } else if (finished.status != TestStatus::passed) {
        const pugi::xml_node skipped = test.append_child("skipped");
        set(skipped, "message", finished.reason);
        skipped.text() = skipped.attribute("message").value(); // GitLab reads only this.
    }
}

pugi::xml_node add_totals(pugi::xml_node node, const std::vector<Finished>& results) {
    double seconds = 0;
    for (const Finished& finished : results) {
        seconds += finished.seconds;
    }
    const std::size_t errors = count(results, TestStatus::error);
    const std::size_t skipped =
        count(results, TestStatus::skipped) + count(results, TestStatus::cancelled);
    set(node, "name", "belljar");
    node.append_attribute("tests") = results.size();
    node.append_attribute("failures") =
        results.size() - count(results, TestStatus::passed) - errors - skipped;
    node.append_attribute("errors") = errors;
    node.append_attribute("skipped") = skipped;
    set(node, "time", format_seconds(seconds));
    return node;
}

} // namespace

std::string to_junit(const std::vector<Job>& jobs, const std::vector<Finished>& results) {
    pugi::xml_document document;
    pugi::xml_node suites = add_totals(document.append_child("testsuites"), results);
    const pugi::xml_node suite = add_totals(suites.append_child("testsuite"), results);
    for (std::size_t i = 0; i < jobs.size(); ++i) {
        add_test_case(suite, jobs[i], results[i]);
    }
    std::ostringstream text;
    document.save(text, "", pugi::format_raw | pugi::format_no_declaration);
    return "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n" + std::move(text).str() + '\n';
}

std::string to_junit(const report::Report& report, const std::string& project,
                     const std::string& name, double seconds) {
    std::vector<Job> jobs;
    std::vector<Finished> results;
    for (const report::Finding& offence : report::offences(report, project)) {
        jobs.push_back({.name = offence.title, .group = "belljar", .file = offence.file});
        results.push_back(
            {TestStatus::ledger_write, 0, offence.details[0], sys::join(offence.details, "\n")});
    }
    if (jobs.empty()) {
        const TestStatus status = report.outcome == sandbox::Status::passed    ? TestStatus::passed
                                  : report.outcome == sandbox::Status::error   ? TestStatus::error
                                  : report.outcome == sandbox::Status::timeout ? TestStatus::timeout
                                                                               : TestStatus::failed;
        const std::string reason =
            report.error.value_or(fmt::format("exit status {}", report.exit_code));
        jobs.push_back({name, "belljar"});
        results.push_back({status, seconds, reason, reason});
    }
    return to_junit(jobs, results);
}

} // namespace belljar::each
