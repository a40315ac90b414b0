// Any bytes give rules that the plan can rely on, or an error that names the file.
#include "belljar/policy/known.hpp"
#include "belljar/policy/rules.hpp"

#include <cstdint>
#include <cstdlib>

namespace {

using namespace belljar::policy;

void require(bool condition) {
    if (!condition) {
        std::abort();
    }
}

bool is_c_string(const std::string& text) { return text.find('\0') == std::string::npos; }

void check_name(const std::string& name) {
    require(!name.empty() && is_c_string(name) && name.find_first_of("= ") == std::string::npos);
}

void check(const Policy& policy) {
    for (const auto* list : {&policy.pass, &policy.require, &policy.audit_ignore}) {
        for (const NameRule& rule : *list) {
            check_name(rule.name);
        }
    }
    for (const Setting& setting : policy.set) {
        check_name(setting.name);
        require(is_c_string(setting.value));
    }
    for (const PathRule& rule : policy.paths) {
        require(!rule.text.empty() && is_c_string(rule.text));
        require(rule.origin.text.starts_with("fuzz.toml:"));
    }
    require(!policy.timeout.value || policy.timeout.value->count() > 0);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const belljar::host::Caller caller{.home = "/home"};
    const Source source{"fuzz.toml", Layer::file, "/nonexistent", caller};
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    if (const auto known = parse_known(text, "known")) {
        const std::string rendered = render_known(*known);
        const auto again = parse_known(rendered, "known");
        require(again && render_known(*again) == rendered);
    }
    const auto policy = read_policy(source, text);
    if (!policy) {
        require(policy.error().message.starts_with("fuzz.toml"));
        return 0;
    }
    check(*policy);
    if (const auto own = read_protect_list(source, text)) {
        require(own->pass.empty() && own->set.empty() && own->presets.empty());
        for (const PathRule& rule : own->paths) {
            require(rule.kind == PathClass::protect);
        }
    }
    return 0;
}
