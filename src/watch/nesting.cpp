#include "belljar/watch/nesting.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/protocol.hpp"

#include <sys/xattr.h>

namespace belljar::watch {
namespace {

/// The two sides may be different releases. One that does not know the format refuses it.
constexpr std::string_view format = "belljar 1";

/// A message is a row of fields, each ended by a NUL.
template <class... Fields> void put(std::string& message, const Fields&... fields) {
    ((message += fmt::format("{}{}", fields, '\0')), ...);
}

class Reader {
public:
    explicit Reader(std::string_view message) : rest_(message) {}

    bool done() const { return rest_.empty(); }

    std::string text() {
        const std::string_view field = rest_.substr(0, rest_.find('\0'));
        rest_.remove_prefix(std::min(rest_.size(), field.size() + 1));
        return std::string(field);
    }

    template <class T> T number() { return static_cast<T>(sys::parse_number(text()).value_or(0)); }

private:
    std::string_view rest_;
};

} // namespace

bool is_supervised() { return ::setxattr(protocol::door, protocol::hello, "", 0, 0) == 0; }

std::string encode(const Handover& handover) {
    const Rules& rules = handover.rules;
    std::string message;
    put(message, format, handover.token, int{rules.landlock}, int{rules.ledger_writes_fail},
        rules.project);
    for (const plan::Ledger& ledger : rules.ledgers.all()) {
        put(message, "ledger", ledger.path, ledger.glob, ledger.origin,
            static_cast<int>(ledger.type));
    }
    for (const auto& [path, area] : rules.areas.all()) {
        put(message, "area", path, static_cast<int>(area.file.type), static_cast<int>(area.access),
            area.origin.text, int{area.by_name});
    }
    return message;
}

std::optional<Handover> decode_handover(std::string_view message) {
    Reader reader(message);
    if (reader.text() != format) {
        return std::nullopt;
    }
    Handover handover{reader.text()};
    Rules& rules = handover.rules;
    rules.landlock = reader.number<bool>();
    rules.ledger_writes_fail = reader.number<bool>();
    rules.project = reader.text();
    while (!reader.done()) {
        if (reader.text() == "ledger") {
            rules.ledgers.add(
                {reader.text(), reader.text(), reader.text(), reader.number<host::FileType>()});
            continue;
        }
        plan::Area area{{reader.text(), reader.number<host::FileType>()},
                        reader.number<plan::Access>(),
                        {policy::Layer::file, reader.text()}};
        area.by_name = reader.number<bool>();
        rules.areas.add(std::move(area));
    }
    return handover;
}

std::string encode(const Findings& findings) {
    std::string message;
    for (const Attempt& each : findings.blocked) {
        put(message, "attempt", each.path, each.operation, int{each.ledger}, each.program,
            each.script, each.rule, each.test.value_or(""), each.count, int{each.fails_run});
    }
    for (const Note& note : findings.notes) {
        put(message, "gap", note.text);
    }
    return message;
}

Result<Findings> fetch_findings(const std::string& token) {
    const sys::Fd file(
        ::open(fmt::format("{}/{}", protocol::door, token).c_str(), O_RDWR | O_CLOEXEC));
    const auto message =
        file ? sys::read_all(file.get()) : fail_errno("cannot ask the outer belljar");
    if (!message) {
        return failure(message);
    }
    Findings findings;
    for (Reader reader(*message); !reader.done();) {
        if (reader.text() == "gap") {
            findings.notes.push_back({Severity::gap, reader.text()});
            continue;
        }
        Attempt attempt{reader.text(),         reader.text(),
                        reader.number<bool>(), reader.text(),
                        reader.text(),         reader.text(),
                        reader.text(),         reader.number<std::uint64_t>(),
                        reader.number<bool>()};
        if (attempt.test->empty()) {
            attempt.test.reset();
        }
        findings.blocked.push_back(std::move(attempt));
    }
    return findings;
}

} // namespace belljar::watch
