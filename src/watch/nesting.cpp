#include "belljar/watch/nesting.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/protocol.hpp"

#include <nlohmann/json.hpp>
#include <sys/xattr.h>

// The messages are CBOR, whose strings, unlike JSON's, can hold any file name.
using Json = nlohmann::json;

template <class T> struct nlohmann::adl_serializer<std::optional<T>> {
    static void to_json(Json& json, const std::optional<T>& value) {
        json = value ? Json(*value) : Json();
    }
    static void from_json(const Json& json, std::optional<T>& value) {
        value = json.is_null() ? std::nullopt : std::optional(json.get<T>());
    }
};

namespace belljar {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Note, severity, text)

namespace host {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Resolved, path, type)
} // namespace host

namespace policy {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Origin, layer, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Address, host, port)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownWrite, test, path)

void to_json(Json& json, const KnownList& known) {
    json = std::vector(known.all().begin(), known.all().end());
}

void from_json(const Json& json, KnownList& known) {
    known = KnownList(json.get<std::vector<KnownWrite>>());
}

} // namespace policy

namespace plan {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Area, file, access, origin, by_name, guard)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PathPattern, path, glob, origin, type, personal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrivateDirectories, root)

void to_json(Json& json, const Areas& areas) {
    for (const auto& entry : areas.all()) {
        json.push_back(entry.second);
    }
}

void from_json(const Json& json, Areas& areas) {
    areas.all().clear();
    for (const Json& area : json) {
        areas.add(area);
    }
    areas.add({{"/"}, Access::write});
}

void to_json(Json& json, const PathSet& set) { json = set.all(); }

void from_json(const Json& json, PathSet& set) {
    for (const Json& pattern : json) {
        set.add(pattern.get<PathPattern>());
    }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Restrictions, backend, areas, ledgers, writable, hidden,
                                   reachable, network_origin, traps, ledger_writes_fail, known,
                                   learning, drafting, finds_nested, policy_files, directories,
                                   project, home, moved_home)

} // namespace plan

namespace watch {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Handover, token, rules, test)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Attempt, path, operation, ledger, program, script, rule, test,
                                   count, fails_run, known, allow)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownChanges, added, met, missed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Findings, blocked, notes, blind, known)

namespace {

/// The two sides may be different releases. One that does not know the format refuses it.
constexpr std::string_view format = "belljar 2";

std::string pack(const Json& json) {
    std::string message(format);
    Json::to_cbor(json, message);
    return message;
}

template <class T> std::optional<T> unpack(std::string_view message) {
    if (!message.starts_with(format)) {
        return std::nullopt;
    }
    try {
        return Json::from_cbor(message.substr(format.size())).get<T>();
    } catch (const Json::exception&) {
        return std::nullopt;
    }
}

} // namespace

bool is_supervised() { return ::setxattr(protocol::path, protocol::hello, "", 0, 0) == 0; }

std::string encode(const Handover& handover) { return pack(handover); }
std::string encode(const Findings& findings) { return pack(findings); }

std::optional<Handover> decode_handover(std::string_view message) {
    return unpack<Handover>(message);
}

Findings fetch_findings(const std::string& token) {
    const sys::Fd file(
        ::open(fmt::format("{}/{}", protocol::path, token).c_str(), O_RDWR | O_CLOEXEC));
    return unpack<Findings>(file ? sys::read_all(file.get()).value_or("") : "")
        .value_or(Findings{{},
                           {{Severity::warning,
                             "Blocked writes go unreported: the outer belljar does not answer."}},
                           true});
}

} // namespace watch
} // namespace belljar
