#include "belljar/watch/nesting.hpp"

#include "belljar/sys/files.hpp"
#include "belljar/sys/text.hpp"
#include "belljar/watch/protocol.hpp"

#include <nlohmann/json.hpp>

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
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Choice<Network>, value, origin)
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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Row, kind, file, origin, role, glob, directory, personal)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mount, type, file, backing)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PrivateDirectories, root)

void to_json(Json& json, const Table& table) {
    json = {{"rows", table.rows()}, {"shadowed_project", table.shadowed_project}};
}

void from_json(const Json& json, Table& table) {
    // Every table starts with the same row.
    for (std::size_t index = 1; index < json.at("rows").size(); ++index) {
        table.add(json.at("rows").at(index));
    }
    table.shadowed_project = json.at("shadowed_project");
}

void to_json(Json& json, const Mounts& mounts) {
    for (const auto& entry : mounts.all()) {
        json.push_back(entry.second);
    }
}

void from_json(const Json& json, Mounts& mounts) {
    for (const Json& mount : json) {
        mounts.add(mount);
    }
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Restrictions, backend, table, mounts, network, reachable, traps,
                                   ledger_writes_fail, discarded_writes_fail, known, learning,
                                   finds_nested, policy_files, directories, project, git_top, home)

} // namespace plan

namespace watch {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Handover, token, rules, test)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Attempt, path, operation, ledger, program, script, rule, test,
                                   count, fails_run, known, allow, file, line, naming, cause,
                                   connection, shadowed, host, drawn)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownChanges, added, met, missed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Findings, blocked, discarded, notes, blind, known)

namespace {

/// The two sides may be different releases. One that does not know the format refuses it.
constexpr std::string_view format = "belljar 3";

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

std::string ask(const std::string& name) {
    const sys::Fd file(
        ::open(fmt::format("{}/{}", protocol::path, name).c_str(), O_RDWR | O_CLOEXEC));
    return file ? sys::read_all(file.get()).value_or("") : "";
}

} // namespace

std::string outer_temporary_directory() {
    static const std::string answer = ask(protocol::hello);
    return answer;
}

std::string encode(const Handover& handover) { return pack(handover); }
std::string encode(const Findings& findings) { return pack(findings); }

std::optional<Handover> decode_handover(std::string_view message) {
    return unpack<Handover>(message);
}

Findings fetch_findings(const std::string& token) {
    const Note silence{Severity::warning,
                       "Blocked writes go unreported: the outer belljar does not answer."};
    return unpack<Findings>(ask(token)).value_or(Findings{.notes = {silence}, .blind = true});
}

} // namespace watch
} // namespace belljar
