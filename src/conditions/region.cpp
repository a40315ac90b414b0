// The conditions `timezone` and `locale`: each sets one variable.
#include "belljar/conditions/condition.hpp"

#include "belljar/host/disk.hpp"
#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::conditions {
namespace {

/// Whether the policy puts a value of its own, or the caller's, in place of belljar's default.
bool is_overridden(const sandbox::Request& request, const std::string& name) {
    const auto variables = plan::make_environment(request.policy, *request.caller, {}, {});
    const auto defaults = plan::make_environment({}, *request.caller, {}, {});
    const auto value_in = [&](const Result<plan::Variables>& all) {
        return all && all->contains(name) ? all->at(name).value : std::string();
    };
    return value_in(variables) != value_in(defaults);
}

bool is_installed_zone(const std::string& name) {
    return host::real_disk().resolve("/usr/share/zoneinfo/" + name).type == host::FileType::regular;
}

std::vector<std::string> zones() {
    // At any hour, the date in one of the first two is not the date in UTC.
    static constexpr std::array<std::array<const char*, 2>, 5> names_and_rules{{
        {"Pacific/Kiritimati", "<+14>-14"},
        {"Pacific/Pago_Pago", "<-11>11"},
        {"Asia/Kathmandu", "<+0545>-5:45"},
        {"America/St_Johns", "NST3:30NDT,M3.2.0,M11.1.0"},
        {"Europe/Berlin", "CET-1CEST,M3.5.0,M10.5.0/3"},
    }};
    std::vector<std::string> usable;
    usable.reserve(names_and_rules.size());
    for (const auto& [name, rule] : names_and_rules) {
        usable.emplace_back(is_installed_zone(name) ? name : rule);
    }
    return usable;
}

Result<Variations> vary_timezone(const Survey& survey) {
    auto values = zones();
    if (is_overridden(survey.request, "TZ")) {
        values.pop_back();
        values.insert(values.begin(), "UTC");
    }
    return take_turns(survey, values);
}

Applied apply_timezone(sandbox::Request& request, const Variation& setting) {
    const auto known = zones();
    const auto zone = single_value(setting, known[setting.seed % known.size()]);
    if (!zone) {
        return failure(zone);
    }
    // libc takes a name that it does not know for UTC, and says nothing.
    const bool is_rule = zone->find_first_of("0123456789") < zone->find('/');
    if (*zone != "UTC" && !is_rule && !is_installed_zone(*zone)) {
        return fail(fmt::format("there is no zone '{}' in /usr/share/zoneinfo", *zone));
    }
    set_variable(request, "TZ", *zone);
    return std::make_unique<Effect>();
}

/// de_DE.UTF-8 and de_DE.utf8 are one locale.
std::string folded(std::string_view name) {
    std::string text;
    for (const unsigned char letter : name) {
        if (letter != '-') {
            text += static_cast<char>(std::tolower(letter));
        }
    }
    return text;
}

bool is_plain_locale(std::string_view name) {
    return name == "C" || name == "POSIX" || folded(name) == "c.utf8";
}

/// The installed locales other than the plain ones, those that break the most programs first.
Result<std::vector<std::string>> other_locales(const sandbox::Request& request) {
    const auto listing = ask(request, {"locale", "-a"});
    if (!listing) {
        return failure(listing);
    }
    std::vector<std::string> names;
    for (const std::string_view name : sys::split(*listing, '\n')) {
        if (!name.empty() && !is_plain_locale(name)) {
            names.emplace_back(name);
        }
    }
    std::ranges::stable_sort(names, {}, [](const std::string& name) {
        // A dotless i, a decimal comma, dictionary order, a space between thousands.
        static constexpr std::array awkward{"tr_TR.utf8", "de_DE.utf8", "en_US.utf8", "fr_FR.utf8"};
        return std::ranges::find(awkward, name) - awkward.begin();
    });
    return names;
}

Result<Variations> vary_locale(const Survey& survey) {
    std::vector<std::string> values{"C"};
    if (is_overridden(survey.request, "LANG") || is_overridden(survey.request, "LC_ALL")) {
        values.emplace_back("C.UTF-8");
    }
    const auto others = other_locales(survey.request);
    if (others) {
        values.insert(values.end(), others->begin(), others->end());
    }
    Variations variations = take_turns(survey, values);
    if (!others || others->empty()) {
        variations.gaps.push_back("no language's locale is tried: " +
                                  (others ? "none is installed" : others.error().message));
    }
    return variations;
}

Applied apply_locale(sandbox::Request& request, const Variation& setting) {
    const auto name = single_value(setting, "C");
    if (!name) {
        return failure(name);
    }
    if (!is_plain_locale(*name)) {
        const auto others = other_locales(request);
        if (!others) {
            return failure(others);
        }
        if (std::ranges::find(*others, folded(*name), folded) == others->end()) {
            return fail(fmt::format("'{}' is not installed; `locale -a` lists what is", *name));
        }
    }
    set_variable(request, "LC_ALL", *name);
    return std::make_unique<Effect>();
}

} // namespace

constinit const Condition timezone{
    .name = "timezone",
    .cure = "give dates and times an explicit zone, or set TZ in the test",
    .vary = vary_timezone,
    .apply = apply_timezone,
    .describe = [](const Variation& setting) { return "TZ=" + setting.values.front(); },
    .may_help = true,
};

constinit const Condition locale{
    .name = "locale",
    .cure = "name the encoding, collation and number format in the code, or set LC_ALL in the test",
    .vary = vary_locale,
    .apply = apply_locale,
    .describe = [](const Variation& setting) { return "LC_ALL=" + setting.values.front(); },
    .may_help = true,
};

} // namespace belljar::conditions
