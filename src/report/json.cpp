#include "belljar/report/report.hpp"
#include "belljar/sys/escape.hpp"
#include "belljar/sys/text.hpp"

#include <nlohmann/json.hpp>

#include <cmath>

namespace belljar::report {
namespace {

using Json = nlohmann::ordered_json;

constexpr int format_version = 1;

Json json(const std::string& text) { return sys::valid_utf8(text); }

Json json(const std::optional<std::string>& text) { return text ? json(*text) : Json(); }

Json json(const std::vector<std::string>& texts) {
    Json array = Json::array();
    for (const std::string& text : texts) {
        array.push_back(json(text));
    }
    return array;
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : json(text); }

enum class List { blocked, discarded };

Json json(const watch::Attempt& attempt, List list) {
    Json object{{"path", json(attempt.path)},
                {"operation", attempt.operation},
                {"program", json(attempt.program)},
                {"test", json(attempt.test)},
                {"file", text_or_null(attempt.file)},
                {"line", attempt.line == 0 ? Json() : Json(attempt.line)},
                {"count", attempt.count}};
    if (list == List::blocked) {
        object.update({{"ledger", attempt.ledger},
                       {"rule", json(attempt.rule)},
                       {"known", attempt.known},
                       {"allow", json(attempt.allow)},
                       {"host", text_or_null(attempt.host)}});
    }
    return object;
}

Json json(const Read& read) {
    return {{"name", json(read.name)},
            {"state", name_of(read.state)},
            {"program", json(read.program)},
            {"location", json(read.location)},
            {"test", json(read.test)}};
}

Json json(const Copy& copy) {
    return {{"program", json(copy.program)},
            {"location", json(copy.location)},
            {"test", json(copy.test)}};
}

Json json(const Unobserved& process) {
    return {{"program", json(process.program)}, {"reason", json(process.reason)}};
}

Json json(const WrittenPath& write) {
    return {{"path", json(write.path)}, {"test", json(write.test)}};
}

/// `key` is what the report calls the target.
Json json(const Dependency& dependency, const char* key) {
    return {{key, json(dependency.target)},
            {"program", json(dependency.program)},
            {"test", json(dependency.test)}};
}

Json json(const Test& test) {
    constexpr double precision = 1e6;
    return {{"name", json(test.name)},
            {"outcome", name_of(test.outcome)},
            {"seconds", std::round(test.seconds * precision) / precision}};
}

Json json(const Culprit& culprit) {
    return {{"kind", name_of(culprit.kind)},    {"name", json(culprit.name)},
            {"detail", json(culprit.detail)},   {"replay", json(culprit.replay)},
            {"victims", json(culprit.victims)}, {"polluters", json(culprit.polluters)}};
}

/// The top-level object, an element to a line, so that a long array is never held twice.
class Document {
public:
    void add(std::string_view key, const Json& value) {
        open(key);
        text_ += value.dump();
    }

    template <class T, class... Extra>
    void add_array(std::string_view key, const std::vector<T>& elements, Extra... extra) {
        open(key);
        text_ += '[';
        for (const T& element : elements) {
            text_ += fmt::format("{}\n    {}", &element == elements.data() ? "" : ",",
                                 json(element, extra...).dump());
        }
        text_ += elements.empty() ? "]" : "\n  ]";
    }

    std::string close() { return std::move(text_) + "\n}\n"; }

private:
    void open(std::string_view key) {
        text_ += fmt::format("{}\n  \"{}\": ", text_.empty() ? '{' : ',', key);
    }

    std::string text_;
};

} // namespace

std::string to_json(const Report& report) {
    Document document;
    document.add("version", format_version);
    document.add("backend", plan::name_of(report.backend));
    document.add("outcome", name_of(report.outcome));
    document.add("exit_code", report.exit_code);
    document.add("command_status", report.command_status ? Json(*report.command_status) : Json());
    if (report.error) {
        document.add("error", json(report.error));
    }
    document.add_array("gaps", report.gaps);
    document.add_array("blocked", report.blocked, List::blocked);
    document.add_array("discarded", report.discarded, List::discarded);
    if (report.audit) {
        document.add_array("reads", report.audit->reads);
        document.add_array("copies", report.audit->copies);
        document.add_array("unobserved", report.audit->unobserved);
        document.add_array("writes", report.audit->writes);
        document.add_array("files", report.audit->files, "path");
        document.add_array("connections", report.audit->connections, "address");
        document.add_array("programs", report.audit->programs, "path");
    }
    if (report.tests) {
        document.add_array("tests", *report.tests);
    }
    if (report.diagnosis) {
        document.add("verdict", name_of(report.diagnosis->conclusion));
        document.add("runs", report.diagnosis->runs);
        document.add_array("culprits", report.diagnosis->culprits);
    }
    return document.close();
}

} // namespace belljar::report
