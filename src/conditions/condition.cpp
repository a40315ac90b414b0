#include "belljar/conditions/condition.hpp"

#include "belljar/sys/text.hpp"

namespace belljar::conditions {

const std::vector<const Condition*>& catalogue() {
    static const std::vector<const Condition*> all{
        &order,     &parallel, &hash,     &timezone, &locale, &date,     &listing,
        &file_mask, &user,     &terminal, &defaults, &home,   &own_path, &untracked,
        &port,      &memory,   &disk,     &cpu,      &stall};
    return all;
}

Result<const Condition*> find(std::string_view name) {
    std::vector<std::string_view> names;
    for (const Condition* condition : catalogue()) {
        if (condition->name == name) {
            return condition;
        }
        names.push_back(condition->name);
    }
    const auto near = sys::closest(name, names);
    return fail(fmt::format("there is no condition '{}'; {}", name,
                            near ? fmt::format("did you mean {}?", *near)
                                 : "choose from " + sys::join({names.begin(), names.end()}, ", ")));
}

Result<Variations> variations_of(const Condition& condition, const Survey& survey) {
    auto variations = condition.vary(survey);
    if (!variations) {
        return variations;
    }
    std::vector<Variation>& settings = variations->settings;
    for (Variation& setting : settings) {
        setting.name = condition.name;
    }
    if (&condition == &order && settings.size() > 1 && !survey.red) {
        sandbox::Request request = survey.request;
        const auto possible = defaults.apply(request, {}).and_then([&](const auto& /*effect*/) {
            return check_passes(survey, request, "the command needs belljar's default variables");
        });
        if (!possible) {
            variations->gaps.push_back("no order is tried without the defaults: " +
                                       possible.error().message);
            return variations;
        }
        for (Variation setting : std::vector(settings)) {
            setting.without_defaults = true;
            setting.seed += survey.count;
            settings.push_back(std::move(setting));
        }
    }
    return variations;
}

std::string_view root_of(const Variation& setting) {
    if (setting.name == disk.name || setting.name == stall.name) {
        return cpu.name;
    }
    if (setting.name == defaults.name && setting.values.size() == 1) {
        const std::string& variable = setting.values.front();
        return variable == "LANG" ? locale.name : variable == "TZ" ? timezone.name : defaults.name;
    }
    return setting.name;
}

std::string describe_unreached(const std::vector<std::string>& programs) {
    constexpr std::size_t most = 3;
    const std::size_t named = std::min(programs.size(), most);
    return fmt::format(
        "it cannot reach {}{}; static, Go and musl programs load no library",
        sys::join({programs.begin(), programs.begin() + std::ptrdiff_t(named)}, ", "),
        programs.size() > most ? " and others" : "");
}

Result<> check_passes(const Survey& survey, const sandbox::Request& request,
                      std::string otherwise) {
    if (survey.red) {
        return {};
    }
    const auto run = survey.run(request, Output::discard);
    if (!run) {
        return failure(run);
    }
    if (!run->outcome.passed()) {
        return fail(std::move(otherwise));
    }
    return {};
}

void set_variable(sandbox::Request& request, const std::string& name, const std::string& value) {
    std::erase_if(request.policy.unset, [&](const auto& rule) { return rule.name == name; });
    request.policy.set.push_back({name, value, {policy::Layer::flag, "--condition"}});
}

Variations take_turns(const Survey& survey, const std::vector<std::string>& values) {
    Variations variations;
    for (std::size_t turn = 0; turn < survey.count; ++turn) {
        Variation& setting = variations.settings.emplace_back();
        setting.seed = survey.seed + turn;
        if (!values.empty()) {
            setting.values = {values[turn % values.size()]};
        }
    }
    if (values.size() > survey.count) {
        variations.gaps.push_back(
            fmt::format("only {} of {} values are tried; --runs {} tries them all", survey.count,
                        values.size(), values.size()));
    }
    return variations;
}

Result<std::string> single_value(const Variation& setting, std::string fallback) {
    if (setting.values.size() > 1) {
        return fail(fmt::format("it takes one value, not {}", setting.values.size()));
    }
    if (setting.values.empty()) {
        return fallback;
    }
    return setting.values.front();
}

Result<Variations> vary_seeds(const Survey& survey) { return take_turns(survey, {}); }

} // namespace belljar::conditions
