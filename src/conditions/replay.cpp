#include "belljar/conditions/replay.hpp"

#include "belljar/sys/text.hpp"

#include <algorithm>

namespace belljar::conditions {

Result<> Replay::add(std::string_view word) {
    const std::string name(word.substr(0, word.find('=')));
    if (const auto condition = find(name); !condition) {
        return failure(condition);
    }
    auto setting = std::ranges::find(settings_, name, &Variation::name);
    if (setting == settings_.end()) {
        setting = settings_.insert(setting, Variation{name});
    }
    if (word.size() == name.size() + 1) {
        return fail(fmt::format("'{}' has no value; give one, or leave out the '='", word));
    }
    if (word.size() > name.size()) {
        setting->values.emplace_back(word.substr(name.size() + 1));
    }
    const auto steers_tests = [](const Variation& one) { return find(one.name).value()->steers; };
    if (std::ranges::count_if(settings_, steers_tests) > 1) {
        return fail("order and parallel cannot be combined; parallel shuffles by --seed");
    }
    return {};
}

Result<std::vector<std::unique_ptr<Effect>>> Replay::apply(sandbox::Request& request) const {
    std::vector<std::unique_ptr<Effect>> effects;
    for (Variation setting : settings_) {
        setting.seed = seed_.value_or(0);
        auto effect = find(setting.name).value()->apply(request, setting);
        if (!effect) {
            return fail(fmt::format("--condition {}: {}", setting.name, effect.error().message));
        }
        effects.push_back(std::move(*effect));
    }
    return effects;
}

Result<sandbox::Outcome> Replay::run(sandbox::Request& request) const {
    if (settings_.empty() && seed_) {
        return fail("--seed has no effect without --condition");
    }
    const auto applied = apply(request);
    if (!applied) {
        return failure(applied);
    }
    const auto& effects = *applied;
    auto outcome = sandbox::run(request);
    for (std::size_t index = 0; outcome && index < effects.size(); ++index) {
        if (const auto reason = effects[index]->missed(*outcome)) {
            const auto gap = fmt::format("{} had no effect: {}", settings_[index].name, *reason);
            outcome->notes.push_back({Severity::warning, gap});
        } else if (const auto programs = effects[index]->unreached(); !programs.empty()) {
            outcome->notes.push_back(
                {Severity::warning,
                 fmt::format("{}: {}", settings_[index].name, describe_unreached(programs))});
        }
    }
    return outcome;
}

std::vector<std::string> names() {
    std::vector<std::string> all;
    for (const Condition* condition : catalogue()) {
        all.emplace_back(condition->name);
    }
    return all;
}

} // namespace belljar::conditions
